"""Finds out which changed lines the tests run."""
