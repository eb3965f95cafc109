"""Keeps a test, and each Python process that it starts, from looking up or reaching another machine.

An audit hook would come too late: `connect` looks a name up before it raises its event.
"""

import socket
from functools import cache, wraps
from ipaddress import ip_address


class NotLoopbackError(socket.gaierror):
    """As on a machine without a network, where smtplib, for one, does without its own full name."""


def refuse_other_hosts(host) -> None:
    name = host.decode() if isinstance(host, bytes) else host
    try:
        is_ours = name is None or name.lower() == "localhost" or ip_address(name).is_loopback
    except ValueError:
        is_ours = False
    if not is_ours:
        raise NotLoopbackError(f"A test may reach only loopback, not {name!r}.")


def guarded_look_up(look_up):
    @wraps(look_up)
    def guarded(host, *arguments, **options):
        refuse_other_hosts(host[0] if isinstance(host, tuple) else host)
        return look_up(host, *arguments, **options)

    return guarded


def guarded_method(method):
    """The address comes last. That of a Unix socket is a path, not a tuple."""

    @wraps(method)
    def guarded(self, *arguments):
        if isinstance(arguments[-1], tuple):
            refuse_other_hosts(arguments[-1][0])
        return method(self, *arguments)

    return guarded


@cache
def install() -> None:
    for name in ("getaddrinfo", "getnameinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        setattr(socket, name, guarded_look_up(getattr(socket, name)))
    for name in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, guarded_method(getattr(socket.socket, name)))
