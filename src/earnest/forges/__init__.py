"""The Forge protocol, one module a forge, and issue files."""
