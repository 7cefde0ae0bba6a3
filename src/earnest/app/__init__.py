"""The use cases that the command line, the Python API and the MCP server share."""
