import anyio

from earnest.git.bounded_diff import bounded_diff
from earnest.git.cli import Git

FIX = {"src/zebra.py": "stripes = 2\n"}


def diff_of(project, files, limit=20_000):
    base = project.commit({"src/zebra.py": "stripes = 1\n"})
    return anyio.run(bounded_diff, Git(project.repo), base, project.commit(files), limit)


def test_source_comes_before_data_and_what_is_cut_or_generated_is_named(at_home):
    diff = diff_of(at_home, {"a.csv": "1,2\n" * 50_000, "b.json": "{}\n", "uv.lock": "x\n", **FIX})
    assert diff.text.startswith("diff --git a/src/zebra.py") and "+stripes = 2" in diff.text
    assert diff.not_shown == ("a.csv", "uv.lock")
    assert len(diff.text) < 20_000 < diff.omitted_bytes and "4 files changed" in diff.files


def test_neither_many_small_files_nor_one_large_program_crowd_out_a_fix(at_home):
    vendored = {f"lib/vendored/{n}.py": "x = 1\n" for n in range(400)}
    diff = diff_of(at_home, {**vendored, "bundle.js": "f();\n" * 50_000, **FIX})
    assert "+stripes = 2" in diff.text and "+f();" in diff.text
    assert "bundle.js" in diff.not_shown and "src/zebra.py" not in diff.not_shown


def test_a_small_change_is_whole_whatever_its_files_are_called_or_hold(at_home):
    (at_home.repo / "greeting.txt").rename(at_home.repo / "a b\t.txt")
    base = at_home.commit({"link": "text\n"})
    (at_home.repo / "link").unlink()
    (at_home.repo / "link").symlink_to("elsewhere")
    (at_home.repo / "a b\t.txt").rename(at_home.repo / "größe.py")
    head = at_home.commit({"x.patch": "diff --git a/y b/y\nBinary files differ\n", "z.py": "z\n"})
    diff = anyio.run(bounded_diff, Git(at_home.repo), base, head)
    assert (diff.not_shown, diff.omitted_bytes) == ((), 0)
    assert sorted(diff.text.splitlines()) == sorted(
        at_home.git("-c", "core.quotePath=false", "diff", base, head).splitlines()
    )
