"""The tools that a model is given, over MCP or in Pydantic AI. They translate, call and shape."""
