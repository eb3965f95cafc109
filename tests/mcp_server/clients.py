"""The SDK's own client, made blocking."""

import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from billing_assets.mcp_server.server import Server

# The whole command, from its entry point. Only its clock is ours: it reads the time from a file.
_COMMAND = """
import datetime, pathlib, runpy, sys
from billing_assets.core import days
clock = pathlib.Path(sys.argv.pop(1))
days.utc_now = lambda: datetime.datetime.fromisoformat(clock.read_text())
runpy.run_module("billing_assets", run_name="__main__")
"""


class ToolFailedError(Exception):
    pass


class Assistant:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def ask(self, tool, arguments=None):
        result = self._portal.call(self.client.call_tool, tool, arguments or {})
        [content] = result.content
        if result.is_error:
            raise ToolFailedError(content.text)
        assert json.loads(content.text) == result.structured_content
        return result.structured_content


@contextmanager
def connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Assistant(portal, client)


def in_process(site):
    return connected(Server(lambda: site.project))


def over_stdio(site, clock_file):
    """`billing mcp` in a process of its own."""
    clock_file.write_text(site.now.isoformat())
    arguments = ["-c", _COMMAND, str(clock_file), "--config", str(site.file), "mcp"]
    return connected(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))
