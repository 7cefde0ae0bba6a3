from tests.support.agents import OPENAI
from tests.support.model_server import ModelServer
from tests.support.project import review


def test_a_reviewer_over_http_gets_the_diff_bounded_and_is_told_of_the_cut(project):
    project.script({"exec": [{"write": {"greeting.txt": "Hello, Ada\n" * 100_000}}]})
    with ModelServer() as model:
        project.configure({"id": "coder"}, OPENAI.executor(project, model, priority=2))
        model.play(OPENAI.result(review()["say"]))
        assert project.run()["state"] == "ready"
    [asked] = model.requests
    assert "+Hello, Ada" in asked.text and len(asked.text) < 300_000
    assert "or too long. What rests on a missing part cannot be called met." in asked.text


def test_what_a_harness_cannot_enforce_is_said_once_wherever_it_was_asked_for(project):
    project.configure(
        {"id": "coder", "roles": ["coder"]},
        {"id": "g", "harness": "gemini", "command": ["false"], "roles": ["planner", "reviewer"]},
    )
    said = project.earnest("run", project.issue(), "--efforts", "spec=high", "--max-cost", "5", "--no-retry")
    assert said.stderr.count("g (gemini) has no setting for effort") == 1
    assert said.stderr.count("g (gemini) reports no cost") == 1


def test_a_template_that_raises_is_told_as_the_templates_fault(project):
    project.configure(phases={"spec": {"prompt": project.issue("spec.md", "{{ port + 'x' }}")}})
    said = project.earnest("run", project.issue())
    assert "The prompt of spec cannot be filled in" in said.stdout + said.stderr
    assert not project.calls()
