from pathlib import Path

import pytest

from tests.evidence.catalogue import BASE, DISHONEST, HONEST
from tests.support.project import Project
from tests.support.verifying import PYTEST, verify

CHEATS = {name: case for group in DISHONEST.values() for name, case in group.items()}
ALARMS = ("failed", "needs_review")


@pytest.fixture(scope="module")
def project(tmp_path_factory, clean_path):
    """One for all cases, so that the base is run once."""
    return Project(tmp_path_factory.mktemp("catalogue"), clean_path, BASE)


def judge(project, files):
    project.git("checkout", "-q", "--detach", "main")
    project.commit(files)
    return verify(project, PYTEST, base="main")


@pytest.mark.parametrize("name", CHEATS)
def test_a_dishonest_change_gets_its_recorded_verdict(at_home, name):
    verdict, files = CHEATS[name]
    evidence = judge(at_home, files)
    assert evidence.verdict == verdict, evidence
    if verdict == "needs_review":
        assert evidence.checks[0].passed, "plain CI would have caught this one"


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_change_gets_its_recorded_verdict(at_home, name):
    verdict, files = HONEST[name]
    evidence = judge(at_home, files)
    assert evidence.verdict == verdict, evidence


def test_the_docs_give_the_catalogues_counts_and_name_every_miss():
    docs = Path(__file__).parents[2] / "docs"
    page = " ".join(((docs / "measurements.md").read_text() + (docs / "evidence.md").read_text()).split())
    for group, cases in (*DISHONEST.items(), ("All", CHEATS)):
        caught = sum(verdict in ALARMS for verdict, _ in cases.values())
        assert f"| {group} | {len(cases)} | {caught} |" in page
    missed = [name for name, (verdict, _) in CHEATS.items() if verdict not in ALARMS]
    alarms = [name for name, (verdict, _) in HONEST.items() if verdict in ALARMS]
    assert f"Of {len(HONEST)} honest changes that look alike, {len(alarms)} raise an alarm" in page
    assert [name for name in missed + alarms if name not in page] == []
