import threading

import anyio
import pytest

import earnest


def port(task):
    (task.folder / f"{task.item}.out").write_text("ported")


def is_ported(task):
    return (task.folder / f"{task.item}.out").exists()


def test_the_callers_own_functions_need_no_agent_and_outlast_a_failing_listener(at_home):
    at_home.user_config.write_text("")
    heard, problems = [], []

    async def work(task):
        port(task)
        problems.append(task.problem)
        if (task.item, task.round) == ("b", 1):
            raise ValueError("half done")
        return f"Ported {task.item}"

    def listener(attempt):
        heard.append((attempt.id, attempt.round, attempt.status))
        raise RuntimeError

    result = earnest.work_queue(
        "port", iter("aba"), work=work, done=is_ported, shards=1, repository=at_home.repo, on_attempt=listener
    )
    assert (result.ok, result.done, result.evidence.verdict) == (True, ("a", "b"), "passed")
    assert heard == [("a", 1, "done"), ("b", 1, "failed"), ("b", 2, "done")]
    assert "ValueError: half done" in problems[-1]
    assert at_home.git("log", "-1", "--format=%B", "queue/port") == "port: b\n\nPorted b"


def test_items_that_conflict_come_back_with_the_reason_and_go_one_at_a_time(at_home):
    together, problems = threading.Barrier(3, timeout=60), []

    def greet(task):
        together.wait() if task.round == 1 else problems.append(task.problem)
        with (task.folder / "greeting.txt").open("a") as file:
            file.write(f"Hello, {task.item}\n")

    names = ["Ada", "Bo", "Cy"]
    result = earnest.work_queue(
        "greet", names, work=greet, done="grep -q {item} greeting.txt", repository=at_home.repo
    )
    assert (result.ok, result.rounds) == (True, 2)
    assert problems == ["It conflicts with items that finished first, in greeting.txt."] * 2
    assert sorted(at_home.git("show", "queue/greet:greeting.txt").splitlines()[1:]) == [
        f"Hello, {name}" for name in names
    ]


def test_an_error_in_the_predicate_is_raised_as_it_is(at_home):
    with pytest.raises(ZeroDivisionError):
        earnest.work_queue("port", "*.txt", work=port, done=lambda task: 1 / 0, repository=at_home.repo)


@pytest.mark.anyio
async def test_cancelling_keeps_what_is_finished_and_removes_the_shards(at_home):
    async def work(task):
        port(task)
        if task.item == "b":
            scope.cancel()
            await anyio.sleep_forever()

    with anyio.CancelScope() as scope:
        await earnest.work_queue_async(
            "port", ["a", "b"], work=work, done=is_ported, shards=1, repository=at_home.repo
        )
    assert scope.cancelled_caught
    assert [name for name in at_home.files("queue/port") if name.endswith(".out")] == ["a.out"]
    assert len(at_home.git("worktree", "list").splitlines()) == 1
