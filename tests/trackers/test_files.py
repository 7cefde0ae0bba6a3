import subprocess
from pathlib import Path

import pytest

from earnest.errors import EarnestError
from earnest.trackers.files import id_of, read_issue_file

TEXT = "# Größe\n\n- [ ] Stays\n"


@pytest.mark.parametrize(
    ("name", "id"),
    [
        *(("7.md", "7"), ("007-login.md", "7"), ("#7 login.md", "7"), ("add_Login.md", "add_Login")),
        *(("v1.2.md", "v1.2"), ("Größe ändern.md", "Grosse-andern"), ("登录.md", "DengLu")),
        *(("--force.md", "force"), ("a..b~c@{d}.lock.md", "a-b-c-d--lock")),
    ],
)
def test_the_id_is_the_leading_number_or_the_stem(name, id):
    assert id_of(Path(name)) == id


def test_odd_names_give_short_distinct_ids_that_git_accepts():
    names = [
        "???.md",
        "!!!.md",
        "...md",
        "x" * 200 + "a.md",
        "x" * 200 + "b.md",
        "9" * 99 + ".md",
        "\udcff.md",
    ]
    ids = {id_of(Path(name)) for name in names}
    assert len(ids) == len(names) and max(map(len, ids)) <= 60
    for id in ids:
        subprocess.run(["git", "check-ref-format", f"refs/heads/{id}"], check=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "7.md"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    issue = read_issue_file(path)
    assert (issue.id, issue.title, issue.path) == ("7", "Größe", str(path.resolve()))
    assert (issue.body, [criterion.text for criterion in issue.criteria]) == (TEXT.strip(), ["Stays"])


@pytest.mark.parametrize(
    "labels",
    ["ui, depends-on-3", "['ui', \"depends-on-3\"]", "\n  - ui\n  - depends-on-3", "'ui, depends-on-3'"],
)
def test_front_matter_gives_labels(tmp_path, labels):
    (tmp_path / "7.md").write_text(f"---\nabout: x\nlabels: {labels}\nassignees:\n- ada\n---\n{TEXT}")
    issue = read_issue_file(tmp_path / "7.md")
    assert (issue.title, issue.labels, issue.depends_on) == ("Größe", ("ui", "depends-on-3"), ("3",))
    assert issue.body == TEXT.strip()


@pytest.mark.parametrize(
    "fields",
    [
        "title: >-\n  Log\n  in\nlabels: [ui, auth]  # from triage",
        "title: Log in\ndate created: 2024-05-01\nlabels:\n  - ui # new\n  - auth",
        "title: Log in\nlabels: [\n  ui,\n  auth,\n]",
    ],
)
def test_front_matter_may_have_comments_long_values_and_keys_of_two_words(tmp_path, fields):
    (tmp_path / "7.md").write_text(f"---\n{fields}\n---\nText")
    issue = read_issue_file(tmp_path / "7.md")
    assert (issue.title, issue.labels, issue.body) == ("Log in", ("ui", "auth"), "Text")


@pytest.mark.parametrize(
    "title",
    ["Fix: totals", "Fix #12", "[Bug] Totals", "[Bug]", "007", "no", "*Now*", "!important fix", '"a" or "b"'],
)
def test_a_title_stands_as_typed_whatever_yaml_would_make_of_it(tmp_path, title):
    (tmp_path / "7.md").write_text(f"---\nabout: a: {{b\ntitle: {title}  # new\n---\n## Why\nThey are wrong.")
    assert read_issue_file(tmp_path / "7.md").title == title


@pytest.mark.parametrize(
    ("fields", "title", "labels"),
    [
        ('title: "Fix: \\"totals\\""\nlabels: ["a, b", c]', 'Fix: "totals"', ("a, b", "c")),
        (
            "Title: 'It''s # 1'\nlabels:\n- type: bug\n\n- blocked-by: #3",
            "It's # 1",
            ("type: bug", "blocked-by: #3"),
        ),
        ('title:"C:\\dir"\nlabels: [ui, @team]', "C:\\dir", ("ui", "@team")),
        ("title: Log\n  in\n#labels: [old]\nlabels:\n\t- ui\n\t- auth", "Log in", ("ui", "auth")),
        ("title: ''\nlabels:", "Text", ()),
    ],
)
def test_quotes_and_lists_are_read_as_yaml_reads_them(tmp_path, fields, title, labels):
    (tmp_path / "7.md").write_text(f"---\n{fields}\n---\nText")
    issue = read_issue_file(tmp_path / "7.md")
    assert (issue.title, issue.labels) == (title, labels)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        (b" \n", "is empty"),
        (b"# \xe9", "not valid UTF-8"),
        (b"x" * 1_000_001, "too large"),
        (b"---\nlabels: " + b"[" * 6000 + b"\n---\nText", "more than 5,000 characters"),
    ],
    ids=["missing", "empty", "latin-1", "large", "long field"],
)
def test_a_bad_file_is_refused_with_its_name_and_a_fix(tmp_path, content, cause):
    if content:
        (tmp_path / "7.md").write_bytes(content)
    with pytest.raises(EarnestError, match=cause) as caught:
        read_issue_file(tmp_path / "7.md")
    assert "7.md" in caught.value.cause and caught.value.fix
