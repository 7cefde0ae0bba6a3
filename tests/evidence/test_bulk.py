import anyio
import pytest

from earnest.evidence import bulk, test_files
from earnest.evidence.change import change_between
from earnest.git.cli import Git
from earnest.git.standalone import Snapshot
from tests.support.commands import InProcessProject
from tests.support.project import GOOD

MANY = {f"out/{n}.js": f"{n}" for n in range(201)}


def bulk_additions(project, *commits):
    snapshots = [Snapshot(commit, commit) for commit in commits]
    change = anyio.run(change_between, Git(project.repo), *snapshots, test_files.TestFileClassifier([]))
    return list(bulk.bulk_additions(change.added))


@pytest.mark.parametrize(
    ("files", "subjects"),
    [
        ({"env/pyvenv.cfg": "", "env/lib/site-packages/a.py": ""}, ["env/"]),
        ({"web/node_modules/a/index.js": ""}, ["web/node_modules/"]),
        (MANY, ["out/"]),
        ({"data.csv": "x" * 1_000_001}, ["data.csv"]),
        ({"uv.lock": "x" * 1_000_001, "test/fixtures/node_modules/a.js": "", "a.py": ""}, []),
    ],
)
def test_what_no_reviewer_can_read_needs_a_person(at_home, files, subjects):
    base = at_home.git("rev-parse", "HEAD")
    found = bulk_additions(at_home, base, at_home.commit(files))
    assert [(finding.subject, finding.severity) for finding in found] == [(s, "review") for s in subjects]


def test_files_that_only_moved_are_no_addition(at_home):
    base = at_home.commit(MANY)
    at_home.git("mv", "out", "lib")
    assert bulk_additions(at_home, base, at_home.commit({})) == []


def test_copies_of_a_moved_file_are_additions(at_home):
    base = at_home.commit({"data.csv": (large := "x" * 1_000_001)})
    at_home.git("mv", "data.csv", "a.csv")
    assert len(bulk_additions(at_home, base, at_home.commit({"b.csv": large}))) == 1


def test_a_file_past_the_limit_goes_back_to_the_coder_and_leaves_the_history(
    tmp_path, clean_path, monkeypatch
):
    monkeypatch.setattr(bulk, "LARGEST_FILE", 1000)
    project = InProcessProject(tmp_path, clean_path)
    project.script({"exec": [{**GOOD, "sh": "seq 1000 > dump.sql"}], "loop": [{"write": {"dump.sql": None}}]})
    issue = project.run()
    assert (issue["state"], "dump.sql (too_large)" in project.calls("loop")[0]["prompt"]) == ("ready", True)
    assert "dump.sql" not in project.git("rev-list", "--objects", issue["head"])
