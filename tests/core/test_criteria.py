from earnest.core.agent_results import Plan
from earnest.core.events import Called
from earnest.core.issue import Criterion, Issue
from earnest.core.job import Job, Revision
from earnest.core.record import digest
from earnest.core.result_schema import parse_result, schema_of
from earnest.core.state import State

AT = Revision("head", "tree", "base", "base tree")


def planned(issue, **result):
    state = State(Job(issue, "main"))
    state.branch.revision = AT
    state.progress.done["spec"] = Called("spec", "agent", parse_result(Plan, {"plan": "Go.", **result}), AT)
    return state


def test_each_criterion_has_its_source():
    bare, stated = Issue("1", "Greet"), Issue("1", "Greet", criteria=(Criterion("AC-1", "By name"),))
    assert planned(bare).criteria == (Criterion("AC-1", "Greet", "title"),)
    assert planned(bare, criteria=["Warmly"]).criteria == (Criterion("AC-1", "Warmly", "plan"),)
    assert planned(stated, criteria=["Warmly"]).criteria == (Criterion("AC-1", "By name", "issue"),)


def test_a_planner_cannot_name_a_source():
    state = planned(Issue("1", "Greet"), criteria=[{"id": "A", "text": "Warmly", "source": "issue"}])
    assert state.criteria == (Criterion("A", "Warmly", "plan"),)
    assert "source" not in str(schema_of(Plan))


def test_the_source_is_no_part_of_the_key_of_a_judgement():
    state = planned(Issue("1", "Greet"), criteria=["Warmly"])
    assert state.basis == digest("tree", [{"id": "AC-1", "text": "Warmly"}], "")
