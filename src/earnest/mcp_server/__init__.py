"""Earnest as an MCP server, over the Python API."""
