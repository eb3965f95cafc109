"""A process that has imported dbt and Dagster, and forks to run the commands that `startup/sitecustomize.py` hands it.

It imports none of our own package, so each command loads that as it would anywhere.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.speed import SHARED, dbt_memos, shared_folder, stack

ROOT = Path(__file__).parents[2]
LIBRARIES = (
    *("dbt.cli.main", "dbt.task.build", "dbt.adapters.duckdb", "dbt.adapters.bigquery", "dagster", "dagster_dbt"),
    *("dagster._core.storage.event_log", "dagster._core.storage.runs", "httpx", "pyarrow", "typer"),
)
RESERVED_FILES = 512
"""Lower file numbers are left for the caller's."""


def start_on_first_use() -> None:
    """Once for a test run: xdist's workers, and all that the tests start, inherit it through the environment."""
    if SHARED in os.environ:
        return
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    os.environ[SHARED] = folder.name
    paths = [str(Path(__file__).with_name("startup")), str(ROOT), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"{folder.name}/warm")
    listener.listen()
    environment = dict(os.environ)

    def start():
        select.select([listener], [], [])
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        with listener:
            server = subprocess.Popen(
                command, cwd=ROOT, env=environment, pass_fds=[listener.fileno()], stdin=subprocess.PIPE
            )
        atexit.register(server.communicate)

    threading.Thread(target=start, daemon=True).start()


def _warm_up() -> None:
    while os.dup(0) < RESERVED_FILES:
        pass
    gc.disable()
    for library in LIBRARIES:
        import_module(library)
    dbt_memos.install()
    stack.install()
    # dbt generates much of its own code on first use. Its static parser would start threads, which a fork lacks.
    target = str(shared_folder() / "rehearsal")
    folders = ["--project-dir", "dbt", "--profiles-dir", "dbt", "--target-path", target, "--log-path", target]
    parsed = import_module("dbt.cli.main").dbtRunner().invoke(["parse", "--quiet", "--no-static-parser", *folders])
    if parsed.success:
        type(parsed.result).from_msgpack(parsed.result.to_msgpack())
    gc.collect()
    gc.freeze()
    gc.enable()


def _serve(listener: socket.socket) -> None:
    """Until standard input closes."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as caller:
            if os.fork() == 0:
                try:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    _supervise(caller)
                finally:
                    os._exit(1)  # Only a failure to start the command is heard of.


def _supervise(caller: socket.socket) -> None:
    """Tells the caller how its command ended, or kills the command if the caller ends first."""
    received = socket.recv_fds(caller, 1, 64)[1]
    with caller.makefile() as lines:
        request = json.loads(lines.readline())
    ended, running = os.pipe()
    if (child := os.fork()) == 0:
        caller.close()
        os.close(ended)
        _become(received, *request)
    for file in (running, *received):
        os.close(file)
    if caller in select.select([caller, ended], [], [])[0]:
        os.kill(child, signal.SIGKILL)
    caller.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _become(files, command, environment, folder, path, numbers) -> None:
    os.closerange(3, RESERVED_FILES)
    for file, number in zip(files, numbers, strict=True):
        os.dup2(file, number)
        os.close(file)
    # The old streams still take these for the files that they had, in which they could seek.
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", buffering=1, closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv, sys.path[:] = command, path
    status = 0
    try:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    _warm_up()
    stack.with_room(_serve)(socket.socket(fileno=int(sys.argv[1])))
