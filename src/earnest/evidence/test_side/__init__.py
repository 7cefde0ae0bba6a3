"""Tells a change's tests, with their data and support, from its source."""

from earnest.evidence.test_side.excerpts import source_of_test
from earnest.evidence.test_side.sides import Sides

__all__ = ["Sides", "source_of_test"]
