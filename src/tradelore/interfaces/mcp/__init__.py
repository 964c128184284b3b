"""The MCP server, which offers the tools of `adapters.tools`."""
