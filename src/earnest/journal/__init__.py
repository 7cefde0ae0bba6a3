"""The record of events, and what is derived from it."""
