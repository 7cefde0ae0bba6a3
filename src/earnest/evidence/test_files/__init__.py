"""Tells a change's tests, with their data and support, from its source."""

from earnest.evidence.test_files.classify import TestFileClassifier
from earnest.evidence.test_files.excerpts import source_of_test

__all__ = ["TestFileClassifier", "source_of_test"]
