"""Helpers for text: decoding, durations, Markdown and terminals."""
