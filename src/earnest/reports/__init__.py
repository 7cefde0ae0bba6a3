"""Markdown for people: reports, pull request bodies and comments."""
