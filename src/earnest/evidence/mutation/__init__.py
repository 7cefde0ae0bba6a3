"""Breaks the changed lines on purpose, one at a time, to see whether a test notices."""
