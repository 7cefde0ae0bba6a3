import pytest

from earnest.core.agent_results import Work
from earnest.core.events import AgentStarted, MessageSent
from earnest.core.failures import Failure
from earnest.engine.agent_call import CallResult
from earnest.engine.messages import exchanges
from earnest.engine.steps.call_observer import JournalObserver
from earnest.journal.agent_stream import StreamReader
from earnest.journal.journal import Journal
from tests.support.stories import Story

pytestmark = pytest.mark.anyio


@pytest.fixture
def story(tmp_path):
    with Journal(tmp_path) as journal:
        yield Story(journal).begin("exec")


def answers(story):
    return [exchange.answer for exchange in exchanges(story.journal.entries())]


async def asked_in_mid_call(story):
    relay = JournalObserver(story.history)
    story.add(MessageSent("m1", "query", "Why?"))
    inbox = relay.inbox()
    assert "Why?" in await anext(inbox)
    await inbox.aclose()
    return relay


async def test_what_the_model_was_already_saying_is_not_taken_for_its_answer(story):
    relay = await asked_in_mid_call(story)
    relay.text("Let me look.")
    relay.activity("Read shop.py")
    relay.text("Because.")
    relay.text("Now the tests.")
    assert answers(story) == ["Because."]


async def test_a_reply_that_names_the_message_counts_at_once(story):
    relay = await asked_in_mid_call(story)
    relay.text("[re m1] Because.")
    relay.close(CallResult(result=Work("Done.")))
    assert answers(story) == ["Because."]


@pytest.mark.parametrize(
    ("answer", "recorded"),
    [
        (CallResult(result=Work("Done.")), "(The agent gave no reply. It ended with:) Done."),
        (CallResult(failure=Failure("timeout")), "(The call failed before the agent answered: timeout.)"),
    ],
)
async def test_a_missing_reply_is_not_passed_off_as_one(story, answer, recorded):
    (await asked_in_mid_call(story)).close(answer)
    assert answers(story) == [recorded]


def test_only_the_first_engagement_of_a_call_is_news(story):
    relay = JournalObserver(story.history)
    relay.agent_started(AgentStarted("exec", "ada", session="resumed"))
    relay.agent_started(AgentStarted("exec", "ada", session="resumed"))
    assert [entry.event.repeat for entry in story.journal.entries()[-2:]] == [False, True]


def test_the_stream_has_each_line_once_and_a_burst_ends_on_its_last_activity(story):
    relay = JournalObserver(story.history)
    relay.text("Let me look.")
    relay.activity("Read shop.py")
    relay.activity("Bash pytest")
    relay.text("Read shop.py\nBash  pytest")
    stream = StreamReader(story.journal, "1").read()
    assert [utterance.text for utterance in stream] == ["Let me look.", "Read shop.py", "Bash pytest"]
    with story.held().lock:
        assert story.journal.summaries.of("1").activity == "Bash pytest"
