"""`billing serve`."""

import os
import socket
from typing import Annotated

import typer

from billing_assets.cli.options import open_project
from billing_assets.cli.output import progress
from billing_assets.core.errors import SettingsError
from billing_assets.core.loopback import is_loopback

_ADVISED_TOKEN_LENGTH = 20


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="Any address but loopback needs BILLING_ADMIN_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Serve the dashboard and the admin API."""
    import uvicorn

    from billing_assets.web.access import TOKEN_VARIABLE
    from billing_assets.web.app import create_app
    from billing_assets.web.workers import Processes, Threads

    project = open_project(context)
    # The demo's project is cut off from the real environment, but its dashboard can still be locked.
    token = (project.environ.get(TOKEN_VARIABLE) or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not token and not is_loopback(host):
        raise SettingsError(
            f"--host {host} would show your costs to anyone who can reach it. "
            f"Set {TOKEN_VARIABLE} first, for example to the output of `openssl rand -hex 32`."
        )
    if token and len(token) < _ADVISED_TOKEN_LENGTH:
        progress.print(f"{TOKEN_VARIABLE} is short enough to guess. Use `openssl rand -hex 32`.", style="yellow")
    # Workers are new interpreters, and must not import from the folder that they start in.
    os.environ["PYTHONSAFEPATH"] = "1"
    with _listen(host, port) as listener:
        app = create_app(project, token, Processes(project) if project.dialect.engine == "duckdb" else Threads(project))
        # No access log: it would keep whatever someone pastes into an address.
        config = uvicorn.Config(app, access_log=False, log_level="warning", server_header=False, ws="none")
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        sign_in = f"Sign-in is {'on' if token else 'off'}"
        progress.print(f"Dashboard at {address}/ and API reference at {address}/docs. {sign_in}. Ctrl-C stops it.")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from None


def register(app: typer.Typer) -> None:
    app.command()(serve)
