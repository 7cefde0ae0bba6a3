"""Classifies each path as test side or source, by the conventions of each stack."""

from collections.abc import Callable, Sequence
from typing import Literal

from pathspec import GitIgnoreSpec

from earnest.evidence.test_files.manifests import MANIFESTS
from earnest.evidence.test_files.rust import mix_rust

Kind = Literal["source", "test", "mixed"]

_FOLDERS = """
    test/ tests/ /testing/ /t/ spec/ e2e/ testdata/ test_data/ test-data/ *.Tests/
    __tests__/ __snapshots__/ __mocks__/ __fixtures__/ testutil/ testutils/ test-utils/ test_utils/
"""
_FILES = """
    test_*.py *_test.py *_tests.py test.py tests.py conftest.py runtests.py run_tests.py
    pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini
    *.test.* *.test-d.ts *.snap *.snapshot *.golden jest.config.* jest.setup.* setupTests.*
    vitest.config.* vitest.setup.* vitest.workspace.* .mocharc* .taprc
    *_test.go tests.rs test.rs *_test.rs *_tests.rs
    *.bats test.sh run_tests.sh run-tests.sh *_spec.rb *_test.rb *_test.exs
"""
_SCRIPTS = [
    f"{name}.{extension}"
    for name in ("test", "tests", "test-*", "*-test", "*_test", "*.spec")
    for extension in ("[jt]s", "[cm][jt]s", "[jt]sx")
]


class TestFileClassifier:
    """Tells whether a path is a test, source, or holds both."""

    def __init__(self, extra_patterns: Sequence[str] = ()) -> None:
        """The patterns are as in .gitignore: they add paths to the test side, and `!` removes them."""
        self._conventions = GitIgnoreSpec.from_lines([*_FOLDERS.split(), *_FILES.split(), *_SCRIPTS])
        self._configured = GitIgnoreSpec.from_lines(extra_patterns)

    def kind(self, path: str) -> Kind:
        """Classifies by the path alone. A `mixed` file may hold both source and tests: see `mix`."""
        configured = self._configured.check_file(path).include
        if configured or (configured is None and self._conventions.match_file(path)):
            return "test"
        return "mixed" if self._mixer(path) else "source"

    def mix(self, path: str, source_from: bytes | None, tests_from: bytes | None) -> bytes | None:
        """The file with the source of one version and the tests of another. None is an absent file.

        Where the two versions' test sides agree, this is `source_from`, byte for byte. So a change
        touches a file's test side exactly when `mix(path, head, base) != head`.
        """
        if self.kind(path) == "test":
            return tests_from
        mixer = self._mixer(path)
        return mixer(source_from, tests_from) if mixer else source_from

    def _mixer(self, path: str) -> Callable[[bytes | None, bytes | None], bytes | None] | None:
        if path.endswith(".rs"):
            return lambda source, tests: mix_rust(source, tests, self._is_test_module)
        manifest = MANIFESTS.get(path.rpartition("/")[2])
        return manifest.mix if manifest else None

    def _is_test_module(self, name: str) -> bool:
        return self.kind(f"src/{name}.rs") == "test"
