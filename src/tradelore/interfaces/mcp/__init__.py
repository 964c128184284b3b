"""The MCP server: tools that translate, call operations and shape their replies."""
