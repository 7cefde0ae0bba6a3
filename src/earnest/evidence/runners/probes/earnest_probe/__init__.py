"""Probes for the Python test runners."""
