"""Earnest's own cost: whole processes, an instant agent and a trivial check, each figure beside its floor.

    make bench

It builds a wheel and measures a plain install of that, with compiled bytecode, in a temporary folder.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import click

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

AGENT = """#!/bin/sh
test -e "$HOME/first-call" || : > "$HOME/first-call"
cat > /dev/null
case $EARNEST_PHASE in
  spec) echo '{"plan": "Add the file."}' ;;
  exec) echo done > "$EARNEST_ISSUE.txt"; test -z "$FLOOD" || yes "$FLOOD" | head -c 1000000000 ;;
  qa) echo '{"criteria": [{"id": "AC-1", "status": "met", "evidence": "'"$EARNEST_ISSUE"'.txt:1"}]}' ;;
esac
"""
BY_HAND = """set -e
for n in "$@"; do
  git worktree add -q -b feature/$n ../trees/$n main
  (cd ../trees/$n
   for phase in spec exec qa; do
     EARNEST_ISSUE=$n EARNEST_PHASE=$phase $HOME/agent < ../../$n.md > /dev/null
   done
   git add -A; git commit -qm "Issue $n")
  git worktree add -q --detach ../checks/$n feature/$n
  (cd ../checks/$n; sh -c true)
done
"""
ISSUE = "# Add file {}\n\n## Acceptance criteria\n- [ ] The file exists\n"
SHOP = "def total(prices, discount=0):\n    return sum(prices){}\n"
SLOW_TEST = "\n\ndef test_{0}():\n    time.sleep(0.1)\n    assert total([{0}, 1]) == {0} + 1\n"
NEW_TEST = "\n\ndef test_discount():\n    time.sleep(0.1)\n    assert total([10], {0}) == 10 - {0}\n"


@dataclass(frozen=True)
class Run:
    started: float
    seconds: float
    cpu_seconds: float
    """With those of its child processes."""
    megabytes: float


class Machine:
    """A fresh home and repository."""

    def __init__(self, folder: Path, programs: Path, flood: str = "") -> None:
        self.home, self.repo, self.programs = folder, folder / "repo", programs
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"}
        self.repo.mkdir(parents=True)
        (folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        (folder / "agent").write_text(AGENT)
        (folder / "agent").chmod(0o755)
        (config := folder / ".config/earnest/config.toml").parent.mkdir(parents=True)
        executor = (
            f'id = "instant"\nharness = "command"\ncommand = ["{folder}/agent"]\nenv = {{FLOOD = "{flood}"}}'
        )
        config.write_text(f'[run]\nsandbox = "off"\n[[executors]]\n{executor}\n')
        (self.repo / "earnest.toml").write_text('[[checks]]\nname = "check"\nrun = "true"\n')
        self.run("sh", "-c", "git init -q -b main && git add -A && git commit -qm Start")

    def issues(self, numbers: range) -> list[str]:
        for number in numbers:
            (self.home / f"{number}.md").write_text(ISSUE.format(number))
        return [str(self.home / f"{number}.md") for number in numbers]

    def earnest(self, *args: str) -> Run:
        return self.run(str(self.programs / "earnest"), *args)

    def by_hand(self, numbers: range) -> Run:
        self.issues(numbers)
        return self.run("sh", "-c", BY_HAND, "by-hand", *map(str, numbers))

    def run(self, *command: str) -> Run:
        with (self.home / "output").open("w+") as output:
            started = time.time()
            process = subprocess.Popen(command, cwd=self.repo, env=self.env, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.time() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            assert process.returncode == 0, output.read()[-2000:]
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Run(started, seconds, usage.ru_utime + usage.ru_stime, megabytes)

    def remember(self, issues: int) -> None:
        """A history of that many issues: one real run's rows, copied under other ids."""
        import sqlite3

        self.earnest("run", *self.issues(range(1, 2)))
        with sqlite3.connect(self.repo / ".git/earnest/journal.db") as db:
            events = db.execute("SELECT at, kind, body FROM events ORDER BY seq").fetchall()
            state, body = db.execute("SELECT state, body FROM summaries").fetchone()
            for issue in map(str, range(100_001, 100_000 + issues)):
                rows = [(issue, *event) for event in events]
                db.executemany("INSERT INTO events (issue, at, kind, body) VALUES (?, ?, ?, ?)", rows)
                summary = (issue, state, json.dumps(json.loads(body) | {"id": issue}))
                db.execute("INSERT INTO summaries VALUES (?, last_insert_rowid(), ?, ?, NULL)", summary)
        db.close()


def install(folder: Path) -> Path:
    def uv(*args: object) -> None:
        subprocess.run([Path(sys.executable).with_name("uv"), "-q", *map(str, args)], check=True)

    uv("build", "--wheel", ROOT, "--out-dir", folder / "dist")
    uv("venv", "-p", sys.executable, folder / "venv")
    uv("pip", "install", "-p", folder / "venv", "--compile-bytecode", *folder.glob("dist/*.whl"))
    return folder / "venv/bin"


def medians(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """Taken in turns, so that a change in the machine's load falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def row(figure: str, measured: str, value: float, limit: float, unit: str) -> str:
    shown = f"{value:.2f}{unit}" if value < 10 else f"{value:.0f}{unit}"
    return (
        f"| {figure} | {measured} | {shown} | {limit:g}{unit} | {'met' if value <= limit else '**missed**'} |"
    )


def ratio(figure: str, ours: float, floor: float, floor_name: str, limit: float) -> str:
    return row(
        figure, f"{ours * 1000:,.0f} ms; {floor_name} {floor * 1000:,.0f} ms", ours / floor, limit, "×"
    )


def history_rows(new: Callable[[], Machine], repeats: int) -> Iterator[str]:
    for issues in (100, 10_000):
        (past := new()).remember(issues)
        status, bare = medians(
            5 * repeats,
            lambda past=past: past.earnest("status").seconds,
            lambda past=past: past.run(str(past.programs / "python"), "-c", "pass").seconds,
        )
        yield ratio(f"`status`, piped, {issues:,} past issues", status, bare, "`python -c pass`", 6)
    yield row("`stats`, 10,000 issues", "", *medians(repeats, lambda: past.earnest("stats").seconds), 1, " s")

    (short := new()).remember(1)
    numbers = count(2)

    def one_more(machine: Machine) -> float:
        return machine.earnest("run", *machine.issues(range(number := next(numbers), number + 1))).seconds

    long_run, short_run = medians(3 * repeats, lambda: one_more(past), lambda: one_more(short))
    yield ratio("One new run after 10,000 issues", long_run, short_run, "after one", 1.2)


def batch_rows(new: Callable[[], Machine], repeats: int) -> Iterator[str]:
    starts, peaks = [], []

    def batch(size: int) -> float:
        machine = new()
        run = machine.earnest("run", *machine.issues(range(1, size + 1)))
        if size == 100:
            starts.append((machine.home / "first-call").stat().st_mtime - run.started)
            peaks.append(run.megabytes)
        return run.seconds

    def by_hand() -> float:
        return new().by_hand(range(1, 101)).seconds

    hundred, ten, script = medians(repeats, lambda: batch(100), lambda: batch(10), by_hand)
    idle = new()
    [bare] = medians(5 * repeats, lambda: idle.run(str(idle.programs / "python"), "-c", "pass").seconds)
    yield ratio("100 issues, file to branch", hundred, script, "a serial shell script", 1.25)
    yield ratio("100 issues against 10", hundred, ten, "10 issues", 11)
    yield ratio(
        "First agent starts, 100 issues given", statistics.median(starts), bare, "`python -c pass`", 35
    )
    yield row("Peak memory, 100 issues", "", max(peaks), 70, " MB")


def large_repository_row(machine: Machine, repeats: int) -> str:
    for number in range(50_000):
        (file := machine.repo / f"src/{number % 500}/{number}.txt").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"Line {number}\n" * 20)
    machine.run("sh", "-c", "git add -A && git -c gc.auto=0 commit -qm Files && git gc -q")
    single = (range(number, number + 1) for number in count(1))

    def one_issue() -> float:
        return machine.earnest("run", *machine.issues(next(single))).cpu_seconds

    one_issue()  # Caches the base.
    ours, bare = medians(repeats, one_issue, lambda: machine.by_hand(next(single)).cpu_seconds)
    shutil.rmtree(machine.home)
    return ratio("CPU time of an issue among 50,000 files", ours, bare, "the shell script", 2)


def verify_row(machine: Machine, repeats: int) -> str:
    """A one-line fix with its test, in a project whose 100 tests share a file and all run that line."""
    pytest = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
    suite = "import time\n\nfrom shop import total\n" + "".join(map(SLOW_TEST.format, range(100)))
    discounts = count(1)

    def commit(source: str, tests: str) -> None:
        (machine.repo / "shop.py").write_text(source)
        (machine.repo / "test_shop.py").write_text(tests)
        machine.run("sh", "-c", "git add earnest.toml *.py && git commit -qm Change")

    def verify() -> float:
        machine.run("git", "checkout", "-q", "--detach", "main")
        commit(SHOP.format(" - discount"), suite + NEW_TEST.format(next(discounts)))
        seconds = machine.earnest("verify", "--base", "main", "--json").seconds
        evidence = json.loads("{" + (machine.home / "output").read_text().partition("{")[2])
        assert evidence["verdict"] == "confirmed" and evidence["strength"]["mutants"], evidence
        return seconds

    (machine.repo / "earnest.toml").write_text(f'[[checks]]\nname = "tests"\nrun = "{pytest}"\n')
    commit(SHOP.format(""), suite)
    verify()  # Caches the base.
    ours, plain = medians(repeats, verify, lambda: machine.run("sh", "-c", pytest).seconds)
    return ratio("`verify` of a small fix, with mutants", ours, plain, "one run of the suite", 1.5)


def forge_requests(folder: Path, programs: Path) -> int:
    from tests.support.forges.gitlab import GitLabSite
    from tests.support.project import Project

    (folder / "site").mkdir(parents=True)
    project, site = Project(folder, "/usr/bin:/bin"), GitLabSite(folder / "site")
    number = site.attach(project).issue()
    site.requests.clear()
    command = [programs / "earnest", "run", str(number)]
    subprocess.run(command, cwd=project.repo, env=project.env, check=True, capture_output=True)
    site.shut_down()
    return len(site.requests)


def prompt_sizes(folder: Path) -> str:
    from tests.support.project import BAD, GOOD, Project

    project = Project(folder, "/usr/bin:/bin")
    project.script({"exec": [BAD], "loop": [GOOD]})
    project.run("--phases", "spec,security-review,testgen,exec,test,verify,qa")
    return ", ".join(f"{call['phase']} {len(call['prompt'].encode()):,}" for call in project.calls())


@click.command(help=__doc__)
@click.option(
    "--repeats", type=click.IntRange(1), default=5, show_default=True, help="Medians are of this many."
)
def main(repeats: int) -> None:
    with tempfile.TemporaryDirectory(prefix="earnest-bench-") as scratch:
        folders = (Path(scratch, str(number)) for number in count())
        programs = install(next(folders))

        def new(flood: str = "") -> Machine:
            return Machine(next(folders), programs, flood)

        click.echo("| Figure | Measured | Result | Limit | |\n|---|---|---|---|---|")
        for line in (*history_rows(new, repeats), *batch_rows(new, repeats)):
            click.echo(line)
        click.echo(large_repository_row(new(), repeats))
        click.echo(verify_row(new(), repeats))
        talker = new(flood="Thinking aloud about the next file to open, and why it matters.")
        flood = talker.earnest("run", *talker.issues(range(1, 2)))
        shutil.rmtree(talker.home)
        click.echo(
            row(
                "Peak memory, an agent that prints 1 GB", f"{flood.seconds:.0f} s", flood.megabytes, 70, " MB"
            )
        )
        click.echo(
            row("Forge requests, one issue", "GitLab double", forge_requests(next(folders), programs), 8, "")
        )
        files = [file for file in programs.parent.glob("lib/**/*") if file.is_file()]
        size = sum(file.stat().st_size for file in files) / 1e6
        click.echo(row("Plain install", "with its bytecode", size, 45, " MB"))
        click.echo(f"\nBytes of each prompt, for a one-line issue: {prompt_sizes(next(folders))}.")


if __name__ == "__main__":
    main()
