"""Uses hermes's MCP server with the official client: client.py COUNTERPART URL TOKEN."""

import asyncio
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def use(server, mode, version):
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == version, client.protocol_version
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert "hidden" not in tools
        assert tools["add"].description == "Adds two numbers."
        assert tools["add"].annotations.read_only_hint
        assert not tools["pay"].annotations.idempotent_hint

        # The client checks each structured result against the tool's output schema.
        assert (await client.call_tool("add", {"a": 2, "b": 3})).structured_content == {"result": 5}
        for name in ["counter", "count"]:
            assert tools[name].output_schema["properties"]["words"]
            assert (await client.call_tool(name, {"input": "green 茶"})).structured_content == {"words": 2}

        for name, arguments, words in [
            ("add", {"a": "two", "b": 3}, "`a`"),
            ("test_error_handling", {}, "out of tea"),
            ("pay", {"amount": 5}, "WAITING"),
        ]:
            result = await client.call_tool(name, arguments)
            assert result.is_error and words in result.content[0].text, result


async def main(counterpart, url, token):
    for mode, version in [("auto", "2026-07-28"), ("legacy", "2025-11-25")]:
        await use(StdioServerParameters(command=counterpart, args=["stdio"]), mode, version)
        async with httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False) as http:
            await use(streamable_http_client(url, http_client=http), mode, version)


asyncio.run(main(*sys.argv[1:]))
