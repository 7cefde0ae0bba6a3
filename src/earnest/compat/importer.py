"""Brings what sequant and llm4ts left into Earnest's configuration and history. Their files are only read."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earnest.compat.llm4ts import read_roster
from earnest.compat.sequant import history, settings
from earnest.compat.sequant.files import read_files
from earnest.compat.sequant.stories import Story, stories
from earnest.compat.toml_merge import Addition, merged, refused
from earnest.config.constraints import problems_within
from earnest.config.load import FILE_NAME, user_file
from earnest.config.problems import Problem
from earnest.core.events import Called, Ended, Failed
from earnest.core.summary import EndState
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.journal.summaries import issue_lock
from earnest.system.files import write_atomically, writing
from earnest.system.locks import try_lock
from earnest.system.redaction import redact


@dataclass(frozen=True)
class Setting:
    """One setting that an import adds."""

    file: str
    key: str
    value: object
    """Of an executor only the harness, since its variables may be secret."""


@dataclass(frozen=True)
class ImportedIssue:
    """One issue that an import adds to the journal."""

    id: str
    title: str
    state: EndState
    calls: int
    """Those that are new."""


@dataclass
class ImportResult:
    """What an import added and left out."""

    sources: list[str] = field(default_factory=list)
    """The files that were found."""
    settings: list[Setting] = field(default_factory=list)
    issues: list[ImportedIssue] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)
    damaged: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Importer:
    """Imports one repository's sequant and llm4ts files."""

    repository: Repository
    dry_run: bool
    outcome: ImportResult = field(default_factory=ImportResult)

    def run(self) -> ImportResult:
        root, outcome = self.repository.root, self.outcome
        files = read_files(root)
        outcome.sources += files.found
        outcome.damaged += files.damaged
        translated = settings.translated(files.settings, files.settings_path)
        outcome.left_out += translated.left_out

        self._add_to_own_file(self._executors(user_file().parent.with_name("llm4ts") / "roster.json"))
        self._add_to_shared_file([*translated.additions, *self._executors(root / ".llm4ts" / "roster.json")])
        with Journal(self.repository.state_dir) as journal:
            for story in stories(files):
                self._record(journal, story)
        return outcome

    def _executors(self, path: Path) -> list[Addition]:
        """Each whole or not at all: without a bad `roles`, say, it would serve every role."""
        if not os.path.lexists(path):
            return []
        roster = read_roster(path)
        problems = problems_within(roster.layer)
        self.outcome.sources.append(str(path))
        self.outcome.damaged += [problem for problem in problems if not problem.key]
        self.outcome.left_out += [
            *(Problem(p.source, p.key, f"{p.message}; the executor is left out") for p in problems if p.key),
            *(Problem(str(path), "", notice.removeprefix(f"{path.name}: ")) for notice in roster.left_out),
        ]
        found = [Addition.of_executor(str(path), each) for each in roster.layer.says("executors") or ()]
        return [each for each in found if not any(problem.key.startswith(each.key) for problem in problems)]

    def _add_to_own_file(self, additions: Sequence[Addition]) -> None:
        path = user_file()
        if additions and not self.dry_run and not os.path.lexists(path):
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)  # A roster may hold keys.
        self._add(path, additions)

    def _add_to_shared_file(self, additions: Sequence[Addition]) -> None:
        path = self.repository.root / FILE_NAME
        if path.is_symlink():  # A cloned link could point at any file of the user's.
            self.outcome.left_out += refused(additions, f"{FILE_NAME} is a link").left_out
            return
        secret = [each for each in additions if redact(text := json.dumps(each.value)) != text]
        why = f"it holds a secret, and {FILE_NAME} gets committed; write ${{NAME}} in its place"
        self.outcome.left_out += refused(secret, why).left_out
        self._add(path, [each for each in additions if each not in secret])

    def _add(self, path: Path, additions: Sequence[Addition]) -> None:
        result = merged(path, additions)
        if result.added and not self.dry_run:
            write_atomically(path, result.text)
        self.outcome.left_out += result.left_out
        self.outcome.settings += [
            Setting(str(path), each.key, each.value["harness"] if each.is_executor else each.value)
            for each in result.added
        ]

    def _record(self, journal: Journal, story: Story) -> None:
        if self.dry_run:
            self._bring_up_to_date(journal, story)
        elif lock := try_lock(issue_lock(self.repository.state_dir, story.id), "import"):
            with lock:
                self._bring_up_to_date(journal, story)
        else:
            self.outcome.left_out.append(Problem("", f"#{story.id}", "another process is working on it"))

    def _bring_up_to_date(self, journal: Journal, story: Story) -> None:
        known = journal.history(story.id)
        if not known.is_empty and not known.state.job.imported_from:
            why = "Earnest has run an issue of this number itself, and adds nothing to that history"
            self.outcome.left_out.append(Problem("", f"#{story.id}", why))
            return
        state = None if known.is_empty else known.state
        news, title = history.news(story, state), history.issue_of(story, state).title
        if not self.dry_run:
            for happening in news:
                known.append(happening.event, happening.at)
        if news and isinstance(last := news[-1].event, Ended):
            calls = sum(isinstance(happening.event, Called | Failed) for happening in news)
            self.outcome.issues.append(ImportedIssue(story.id, title, last.ending.state, calls))
