"""Findings that come from reading the change's source and tests."""

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.changed_files import changed_files
from earnest.evidence.collectors.collection import Collection


async def read_changed_files(found: Collection) -> None:
    found.files = changed_files(found.change.versions, found.classifier)
    for file in found.files:
        if file.shipped and file.problem:
            detail = f"{file.problem} Its changed lines were not analysed."
            found.findings.append(Observation(kinds.UNCHECKED, "note", file.path, detail))
