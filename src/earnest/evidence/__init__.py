"""Judges a change by running its checks, with no model."""
