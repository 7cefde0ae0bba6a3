"""The Harness protocol, one module a harness, and the roster."""
