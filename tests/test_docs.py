import re
from pathlib import Path
from typing import get_args

from earnest.core import reasons
from earnest.core.failures import RETRY_POLICIES
from tests.support.command_reference import PAGE, reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "run `make docs`"


def test_every_link_leads_somewhere():
    def exists(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)

    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^) ]+)\)", page.read_text())
    ]
    assert links and [(page.name, link) for page, link in links if not exists(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_tests_that_the_architecture_page_names_exist():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/architecture.md").read_text())
    source = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert len(named) >= 8 and [name for name in named if f"def {name}(" not in source] == []


def test_troubleshooting_explains_every_reason_and_no_other():
    groups = (reasons.Ready, reasons.NeedsReview, reasons.Blocked, reasons.Halted, reasons.Other)
    expected = {reason for group in groups for reason in get_args(group)}
    expected |= {RETRY_POLICIES[kind].reason or kind for kind in get_args(reasons.FailureKind)}
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(expected)
