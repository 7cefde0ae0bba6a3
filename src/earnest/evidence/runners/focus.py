"""A request to run only some tests of a check, as quickly as its runner can."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Focus:
    """The tests that a run must include. A runner that cannot select them runs more."""

    tests: Mapping[str, str]
    """The file of each test, by its id."""
    bail: bool = True
    """Stop at the first failure."""

    @property
    def files(self) -> tuple[str, ...] | None:
        """The files of the tests, or None if any test's file is unknown."""
        return tuple(sorted(set(self.tests.values()))) if all(self.tests.values()) else None

    def for_probes(self, tree: Path) -> dict[str, object]:
        names: dict[str, list[str]] = {}
        for test, file in self.tests.items() if self.files else ():
            names.setdefault(str(tree / file), []).append(test.removeprefix(f"{file}::"))
        return {"names": names, "bail": self.bail}
