"""The list of a change's files."""

import anyio

from earnest.evidence import test_files
from earnest.evidence.change import change_between
from earnest.evidence.changed_files import changed_files
from earnest.evidence.diffstat import diffstat
from earnest.git.cli import Git
from earnest.git.standalone import Snapshot


def change_of(project, files):
    commits = project.commit({"zebra.py": "stripes = 1\n"}), project.commit(files)
    snapshots = (Snapshot(commit, commit) for commit in commits)
    return anyio.run(change_between, Git(project.repo), *snapshots, test_files.TestFileClassifier())


def test_source_comes_first_then_tests_then_data_generated_files_and_bulk(at_home):
    files = {
        "a.csv": "1,2\n" * 14_000,
        "uv.lock": "x\n" * 900,
        **{f"vendored/{n:02}.py": "x = 1\n" * 20 for n in range(60)},
        "tests/test_zebra.py": "x = 1\n" * 10,
        "zebra.py": "stripes = 2\n",
    }
    stat = anyio.run(diffstat, Git(at_home.repo), change_of(at_home, files))
    first = [file.path for file in stat.files[:5]]
    assert first == ["zebra.py", "tests/test_zebra.py", "a.csv", "uv.lock", "vendored/00.py"]


def test_only_small_new_data_files_are_read(at_home):
    change = change_of(at_home, {"large.csv": "1,2\n" * 14_000, "small.json": '\ufeff{"a": 1}'})
    files = changed_files(change.versions, test_files.TestFileClassifier())
    assert {file.path: file.new_data for file in files} == {"large.csv": "", "small.json": '{"a": 1}'}
