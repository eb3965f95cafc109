"""`billing mcp`."""

import sys
from contextlib import redirect_stdout
from functools import lru_cache
from typing import TYPE_CHECKING

import typer

from billing_assets.cli.options import open_project

if TYPE_CHECKING:
    from billing_assets.project import Project


def mcp(context: typer.Context) -> None:
    """Answer an AI assistant over the Model Context Protocol, on standard input and output. It only reads."""
    from billing_assets.config.environment import config_file
    from billing_assets.mcp_server.server import Server

    file = config_file(context.obj)

    @lru_cache(maxsize=1)
    def loaded(changed_at: int | None) -> "Project":
        return open_project(context)

    def current() -> "Project":
        """The server outlives edits to the settings, and would not miss a source that it had never heard of."""
        return loaded(file.stat().st_mtime_ns if file.exists() else None)

    # The user's own Python may print as it loads. Once the server runs, the SDK keeps stdout for the protocol.
    with redirect_stdout(sys.stderr):
        current()
    Server(current).run()


def register(app: typer.Typer) -> None:
    app.command()(mcp)
