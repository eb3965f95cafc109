"""Python runs this as it starts. A command that would spend seconds on imports is handed to `tests.speed.warm`.

This process stands in for the fork that does the work: the fork has its arguments, environment, folder and open files,
ends when it is killed, and gives it its exit status.
"""

import os
import sys


def is_slow_to_start(module, *arguments):
    if module == "billing_assets":
        return bool({"run", "dbt"} & set(arguments))
    return module in ("billing_assets.pipeline.build.dbt_process", "tests.pipeline.faulty_run")


def hand_over(command):
    import json
    import socket

    files = [int(name) for name in os.listdir("/dev/fd") if os.path.exists(f"/dev/fd/{name}")]  # noqa: PTH110, PTH208
    path = sys.path if sys.flags.safe_path else [os.getcwd(), *sys.path]  # noqa: PTH109
    request = json.dumps([command, dict(os.environ), os.getcwd(), path, files])  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["BILLING_TEST_SHARED"] + "/warm")
        socket.send_fds(server, [b" "], files)
        server.sendall(request.encode() + b"\n")
        status = int(server.recv(16))
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status)


is_wanted = os.environ.get("BILLING_TEST_SHARED") and "PYTHONPROFILEIMPORTTIME" not in os.environ
if is_wanted and "-m" in sys.orig_argv[1:3]:
    command = sys.orig_argv[sys.orig_argv.index("-m") + 1 :]
    if is_slow_to_start(*command):
        hand_over(command)

if is_wanted:
    from tests import loopback

    loopback.install()
