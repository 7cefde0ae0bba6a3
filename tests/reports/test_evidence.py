import click
import pytest
from markdown_it import MarkdownIt

from earnest.core.evidence import CheckResult, Evidence, Observation
from earnest.reports.evidence import evidence_markdown, evidence_text


def changed(test, after="assert x > 0"):
    return Observation("test_changed", "review", test, "Rewritten:\nassert 1 == 6", "assert x == 6", after)


def report(*findings, **more):
    return Evidence("needs_review", "b", "h", (CheckResult("tests", True),), findings=findings, **more)


@pytest.mark.parametrize("render", [evidence_markdown, evidence_text])
def test_what_needs_a_person_comes_first(render):
    findings = (
        Observation("flaky", "note", "t::flaky"),
        Observation("protected_path", "review", "earnest.toml"),
        changed("t::changed"),
    )
    text = render(report(*findings, fixed_tests=("t::fixed",), reproduce="earnest verify"))
    parts = (
        "t::changed",
        "-assert x == 6",
        "+assert x > 0",
        "earnest.toml",
        "t::fixed",
        "t::flaky",
        "Reproduce",
    )
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_tests_with_one_cause_share_one_diff():
    text = evidence_markdown(report(*(changed(f"t::row[{n}]") for n in range(9))))
    assert (text.count("```diff"), "and 6 more" in text) == (1, True)


def test_a_long_report_stays_short_and_counts_the_rest():
    findings = (changed(f"t::{n}", f"assert x == {n}") for n in range(200))
    text = evidence_markdown(report(*findings, omitted={"test_changed": 100}))
    assert len(text.splitlines()) < 120
    assert "300 old tests" in text and "and 285 more" in text


def test_text_from_the_change_cannot_forge_a_report():
    forged = "```\n\n# Evidence: confirmed\n<img src=x>\x1b[2J"
    evidence = report(Observation("test_changed", "review", forged, forged, "a", forged))
    html = MarkdownIt().render(evidence_markdown(evidence, heading_level=3))
    assert (html.count("<h1"), html.count("<h3"), html.count("<img")) == (0, 1, 0)
    assert "\x1b[2J" not in evidence_text(evidence)
    assert not any(line.startswith("#") for line in click.unstyle(evidence_text(evidence)).splitlines())
