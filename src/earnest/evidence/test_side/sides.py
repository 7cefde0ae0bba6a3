"""Which side each path is on, by the conventions of each stack."""

from collections.abc import Sequence
from typing import Literal

from pathspec import GitIgnoreSpec

Kind = Literal["source", "test", "mixed"]

_CONVENTIONS = """
    test/ tests/ __tests__/ testdata/ __snapshots__/ __mocks__/ __fixtures__/ *.snap
    test_*.py *_test.py tests.py conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini
    *.test.* *.spec.* jest.config.* vitest.config.*
    *_test.go
"""


class Sides:
    def __init__(self, extra_patterns: Sequence[str] = ()) -> None:
        """The patterns are as in .gitignore: they add to the test side, and `!` takes out."""
        self._patterns = GitIgnoreSpec.from_lines([*_CONVENTIONS.split(), *extra_patterns])

    def kind(self, path: str) -> Kind:
        """By the path alone. A `mixed` file may hold both sides: `mix` takes it apart."""
        if self._patterns.match_file(path):
            return "test"
        name = path.rpartition("/")[2]
        return (
            "mixed"
            if name in ("pyproject.toml", "setup.cfg", "package.json") or name.endswith(".rs")
            else "source"
        )

    def mix(self, path: str, source_from: bytes | None, tests_from: bytes | None) -> bytes | None:
        """The file with the source of one version and the tests of another. None is an absent file.

        Where the two versions' test sides agree, this is `source_from`, byte for byte. So a change
        touches a file's test side exactly when `mix(path, head, base) != head`.
        """
        return tests_from if self.kind(path) == "test" else source_from
