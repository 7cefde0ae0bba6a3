import anyio
import pytest

from earnest.git.bounded_diff import bounded_diff
from earnest.git.cli import Git
from earnest.views.web.patches import DiffLine, patches


@pytest.mark.parametrize("setting", ["diff.unused", "diff.noprefix", "diff.suppressBlankEmpty"])
def test_gits_diff_becomes_named_files_with_numbered_lines(at_home, setting):
    at_home.git("config", setting, "true")
    base = at_home.commit({"a b.sql": "one\n\n-- two\nthree\n", "old.txt": "kept\n", "gone": "x\n"})
    changes = {
        "a b.sql": "one\n\n++ \x1b]hidden\nthree\n",
        "old.txt": None,
        "b/new.txt": "kept\n",
        "gone": None,
    }
    head = at_home.commit({**changes, 'é"q': "diff --git a/x b/x", "b/image": "\0"})
    text = anyio.run(bounded_diff, Git(at_home.repo), base, head).text

    found = {patch.path: patch for patch in patches(text)}
    assert {path: patch.notes for path, patch in found.items()} == {
        "a b.sql": [],
        "b/image": ["new", "binary"],
        "b/new.txt": ["renamed from old.txt"],
        "gone": ["deleted"],
        'é"q': ["new"],
    }
    assert found["a b.sql"].lines[1:] == [
        DiffLine("same", "one", 1, 1),
        DiffLine("same", "", 2, 2),
        DiffLine("removed", "-- two", old=3),
        DiffLine("added", r"++ \x1b]hidden", new=3),
        DiffLine("same", "three", 4, 4),
    ]
    assert all(len(patches(text[:cut])) <= len(found) for cut in range(len(text)))
