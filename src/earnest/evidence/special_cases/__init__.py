"""Finds new source that is fitted to its tests, which neither coverage nor mutation can see."""
