import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from tests.web.serving import API, TOKEN

SETTINGS = "start_date = 2020-01-01"


@contextmanager
def running(site, environment):
    command = [Path(sys.executable).with_name("billing"), "serve", "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=site.folder, env=os.environ | environment, process_group=0, **output) as server:
        try:
            greeting = server.stdout.readline()
            assert TOKEN not in greeting
            address = re.search(r"http://127\.0\.0\.1:\d+", greeting)[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield server, client
        finally:
            server.terminate()


def assert_answers_that_nothing_is_built(client, query=""):
    reply = client.get(f"{API}/daily{query}")
    assert (reply.status_code, "holds no results yet" in reply.text) == (503, True)


@pytest.mark.parametrize("token", ["", "  "])
def test_it_refuses_to_listen_beyond_loopback_without_a_token(site, token):
    result = site.configure(SETTINGS).cli("serve", "--host", "0.0.0.0", BILLING_ADMIN_TOKEN=token)
    assert (result.returncode, "Set BILLING_ADMIN_TOKEN" in result.stderr) == (2, True)


def test_a_port_in_use_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = site.configure(SETTINGS).cli("serve", "--port", port)
    assert (result.returncode, f"port {port}" in result.stderr) == (2, True)


@pytest.mark.parametrize("is_demo", [False, True], ids=["from .env", "demo, from the environment"])
def test_the_token_locks_the_server_and_stays_out_of_its_output(site, is_demo):
    site.configure("demo = true" if is_demo else SETTINGS)
    site.write(".env", "" if is_demo else f"BILLING_ADMIN_TOKEN={TOKEN}")
    with running(site, {"BILLING_ADMIN_TOKEN": TOKEN} if is_demo else {}) as (server, client):
        assert client.get(f"{API}/daily", params={"token": TOKEN}).status_code == 401
        assert client.post("/sign-in", data={"token": TOKEN}).status_code == 303
        assert_answers_that_nothing_is_built(client)
        server.terminate()
        assert server.stdout.read() == ""


@pytest.mark.slow
def test_workers_run_no_python_file_beside_the_settings_and_killed_ones_are_replaced_unnoticed(site):
    site.configure(SETTINGS).write("multiprocessing.py", "raise SystemExit")
    with running(site, {}) as (server, client):
        assert_answers_that_nothing_is_built(client)
        workers = [child for child in psutil.Process(server.pid).children() if "spawn_main" in str(child.cmdline())]
        assert len(workers) == 2
        for worker in workers:
            worker.kill()
        assert_answers_that_nothing_is_built(client, "?from=2020-01-02")  # which it cannot have in memory


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_no_worker_outlives_the_server(site, how):
    with running(site.configure(SETTINGS), {}) as (server, client):
        assert client.get("/healthz").status_code == 200
        if how == "kill":
            server.kill()
        else:
            os.killpg(server.pid, signal.SIGINT)
        # Workers share the server's output, so it ends only when the last of them has.
        output, _ = server.communicate(timeout=60)
    assert "Traceback" not in output


def test_the_web_app_loads_neither_dagster_nor_dbt():
    script = "import sys, billing_assets.web.app; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "fastapi" in loaded
    assert not {"dagster", "dbt"} & set(loaded)
