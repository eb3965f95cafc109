"""The guard is given stand-ins to protect, so nothing is looked up or sent even if it is broken."""

import socket
import subprocess
import sys
from unittest import mock

import pytest

from tests import loopback
from tests.loopback import NotLoopbackError, guarded_look_up, guarded_method


@pytest.mark.parametrize(
    "host", ["hooks.invalid", b"hooks.invalid", "127.0.0.1.invalid", "192.0.2.1", "2001:db8::1", ""]
)
def test_another_host_is_refused_before_it_is_looked_up_or_reached(host):
    real = mock.Mock()
    with pytest.raises(NotLoopbackError):
        guarded_look_up(real)(host, 443)
    with pytest.raises(NotLoopbackError):
        guarded_method(real)("a socket", (host, 443))
    assert not real.called


@pytest.mark.parametrize("address", [("127.0.0.1", 80), ("::1", 80, 0, 0), ("localhost", 80), "folder/unix.socket"])
def test_loopback_and_unix_sockets_are_let_through(address):
    assert guarded_method(lambda self, given: given)("a socket", address) == address


def test_it_stands_in_this_process_and_in_those_that_it_starts():
    assert {each.__code__.co_filename for each in (socket.getaddrinfo, socket.socket.connect)} == {loopback.__file__}
    script = "import socket; print(socket.getaddrinfo.__code__.co_filename)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == loopback.__file__
