"""The SDK's own client, on each transport, for tests that are not asynchronous."""

import json
import os
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.servers import PATIENCE_SECONDS
from tradelore.adapters.tools.desk import local_desk
from tradelore.interfaces.mcp.server import server_at

ENTRY = {"symbol": "BTC/USDT", "side": "long", "signal": "breakout", "stake": 1000}
ITS_SETUP = {"symbol": "BTC/USDT", "strategy_name": "breakout"}
LOSS = {**ITS_SETUP, "direction": "long", "entry_price": 100, "exit_price": 99, "pnl": -100}
LOSS["market_context"] = "thin market"
PATTERN = {
    "entry_condition": {"conditions": [{"field": "hour_utc", "op": "eq", "value": 14}]},
    "exit_condition": {"max_holding_bars": 6},
}


class Agent:
    """`agent.TOOL(...)` gives a tool's reply, and `agent.refused(TOOL, ...)` its error."""

    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def reply(self, tool, /, **arguments):
        result = self._portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert json.loads(content.text) == result.structured_content
        assert result.is_error == ("error" in result.structured_content)
        return result.structured_content

    def refused(self, tool, /, **arguments):
        return self.reply(tool, **arguments)["error"]

    def plan(self, condition, action='{"type": "skip_trade"}', **more):
        terms = {
            "trigger_condition": json.dumps(condition),
            "planned_action": action,
            "reasoning": "it chops",
        }
        return self.reply("create_trading_plan", trigger_type="market_condition", **terms | more)

    def __getattr__(self, tool):
        def call(**arguments):
            reply = self.reply(tool, **arguments)
            assert "error" not in reply, reply
            return reply

        return call


@contextmanager
def _connected(client):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as entered:
        yield Agent(portal, entered)


def at_desk(desk):
    return _connected(Client(server_at(desk)))


def in_process(service, name="agent", account=None):
    return at_desk(local_desk(service, name, account))


def over_stdio(*arguments, mode="auto", **settings):
    environment = os.environ | {f"TRADELORE_{name.upper()}": value for name, value in settings.items()}
    command = ["-m", "tradelore", "mcp", *map(str, arguments)]
    return _connected(
        Client(StdioServerParameters(command=sys.executable, args=command, env=environment), mode=mode)
    )


def over_http(server, token, mode="auto"):
    @asynccontextmanager
    async def client():
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as connected,
        ):
            yield connected

    return _connected(client())
