"""The tools, one module a topic. A tool that tradememory-protocol has keeps its names, types and scales."""
