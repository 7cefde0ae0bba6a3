"""Finds new source that is fitted to its tests (hard-coded), which coverage and mutation cannot see."""
