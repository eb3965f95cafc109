import os
import re
import socket
import subprocess
import sys

import httpx
import pytest

from tests.web.serving import API, TOKEN

SETTINGS = "start_date = 2020-01-01"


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
    environment = os.environ | ({"BILLING_ADMIN_TOKEN": TOKEN} if is_demo else {})
    command = [sys.executable, "-m", "billing_assets", "serve", "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=site.folder, env=environment, **output) as server:
        try:
            greeting = server.stdout.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", greeting)[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert client.get(f"{API}/daily", params={"token": TOKEN}).status_code == 401
                assert client.post("/sign-in", data={"token": TOKEN}).status_code == 303
                assert client.get(f"{API}/daily").status_code == 503
        finally:
            server.terminate()
        assert TOKEN not in greeting + server.stdout.read()


def test_the_web_app_loads_neither_dagster_nor_dbt():
    script = "import sys, billing_assets.web.app; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "fastapi" in loaded
    assert not {"dagster", "dbt"} & set(loaded)
