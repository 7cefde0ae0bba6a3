import json
import os
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from tests.agents.bench import DONE, tokens_in, tokens_of
from tests.support.agents import CLAUDE, KEY
from tests.support.http_servers import serving
from tests.support.model_server import Say, Use
from tests.support.project import eventually

real = pytest.mark.programs


@real
def test_a_turn_cap_halts_with_the_work_so_far(bench):
    reply = bench.call(CLAUDE, CLAUDE.write("half.txt", "so far"), executor={"max_turns": 2})
    assert (reply.failure.kind, tokens_in(reply)) == ("turn_cap", tokens_of(2))
    assert bench.changes() == ["?? half.txt"]


@real
def test_the_cost_budget_is_for_this_call_even_in_a_resumed_conversation(bench):
    first = bench.call(CLAUDE, CLAUDE.shell("true"), max_cost=0.005)
    assert first.failure.kind == "cost_budget"
    assert first.usage.cost_usd >= 0.005

    steps = [CLAUDE.shell("true"), CLAUDE.result(DONE)]
    assert bench.call(CLAUDE, steps, max_cost=0.005, session=bench.sessions[0]).result == DONE


@real
def test_a_result_is_kept_when_its_own_request_crosses_the_cost_budget(bench):
    reply = bench.call(CLAUDE, CLAUDE.result(DONE), max_cost=0.001)
    assert (reply.failure, reply.result) == (None, DONE)
    assert reply.usage.cost_usd > 0.001


@real
def test_a_call_that_is_cut_short_reports_the_tokens_so_far_and_can_be_resumed(bench):
    cut = bench.call(CLAUDE, CLAUDE.shell("kill $PPID; sleep 300"))
    assert (cut.failure.kind, tokens_in(cut)) == ("agent_error", tokens_of(1))
    assert bench.activity == ["Bash kill $PPID; sleep 300"]

    resumed = bench.call(CLAUDE, CLAUDE.result(DONE), session=bench.sessions[0], prompt="Go on.")
    assert (resumed.result, tokens_in(resumed)) == (DONE, tokens_of(1))
    assert "Greet by name." in bench.model.requests[-1].text


@real
def test_a_server_left_in_the_background_does_not_hold_the_call(bench):
    server = Use("Bash", {"command": "sleep 300", "run_in_background": True})
    reply = bench.call(CLAUDE, server, CLAUDE.result(DONE), timeout=60)
    assert (reply.failure, reply.result) == (None, DONE)
    assert "running in background" in bench.model.requests[1].text


class User:
    """Types one message while the model is answering, and then stays silent."""

    def __init__(self):
        self.typing = self.sent = False

    async def inbox(self):
        while not self.typing:
            await anyio.sleep(0.01)
        yield "Call her Countess."
        self.sent = True
        await anyio.sleep_forever()

    def during(self, step):
        def answer(_):
            self.typing = True
            eventually(lambda: self.sent)
            time.sleep(0.2)
            return step

        return answer


@real
def test_a_message_reaches_the_model_in_mid_call(bench):
    user = User()
    reply = bench.call(CLAUDE, user.during(CLAUDE.shell("true")), CLAUDE.result(DONE), inbox=user.inbox())
    assert (reply.failure, reply.result) == (None, DONE)
    assert ["Countess" in asked.text for asked in bench.model.requests] == [False, True]


@real
def test_a_message_that_comes_with_the_result_is_answered_and_the_result_kept(bench):
    user = User()
    reply = bench.call(CLAUDE, user.during(CLAUDE.result(DONE)), Say("As you wish."), inbox=user.inbox())
    assert (reply.failure, reply.result) == (None, DONE)
    assert "As you wish." in bench.said
    assert tokens_in(reply) == tokens_of(len(bench.model.requests))


@real
def test_an_inbox_that_stays_empty_does_not_hold_the_call(bench):
    reply = bench.call(CLAUDE, CLAUDE.result(DONE), inbox=User().inbox(), timeout=60)
    assert (reply.failure, reply.result) == (None, DONE)


@real
def test_the_users_key_does_not_displace_the_executors_subscription(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-users-own-dummy")
    bench.call(CLAUDE, CLAUDE.result(DONE))
    headers = bench.model.requests[0].headers
    assert (headers["authorization"], headers.get("x-api-key")) == (f"Bearer {KEY}", None)


@real
@pytest.mark.skipif(os.geteuid() != 0, reason="all the other tests then run as an ordinary user")
def test_it_works_as_an_ordinary_user_too(bench):
    as_nobody = "import os, sys; os.setgid(65534); os.setuid(65534); os.execv(sys.argv[1], sys.argv[1:])"
    program = CLAUDE.executor(bench.project, bench.model)["command"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, 65534)
        executor = {"command": [sys.executable, "-c", as_nobody, *program], "env": {"HOME": folder}}
        steps = [CLAUDE.create("new.txt", "Hi\n"), CLAUDE.shell("/usr/bin/id -u > uid"), CLAUDE.result(DONE)]
        assert bench.call(CLAUDE, steps, executor=executor, tree=Path(folder)).result == DONE
        assert Path(folder, "new.txt").read_text() + Path(folder, "uid").read_text() == "Hi\n65534\n"


def replay(bench, *events, then=""):
    """Streams that the pinned version cannot be made to give."""
    lines = "\n".join(map(json.dumps, events))
    command = ["sh", "-c", f'printf "%s\\n" "$STREAM"; {then}']
    return bench.run({"id": "claude", "harness": "claude", "command": command, "env": {"STREAM": lines}})


def test_a_limit_given_only_in_words_and_with_exit_code_0_is_a_limit(bench):
    words = "You've hit your session limit · resets 3am (America/Mexico_City)"
    failure = replay(
        bench, {"type": "result", "subtype": "success", "is_error": True, "result": words}
    ).failure
    assert (failure.kind, failure.resets_at % 86400) == ("usage_limit", 9 * 3600)


@pytest.mark.parametrize(
    ("window", "kind"),
    [
        ({"errorCode": "credits_required"}, "billing"),
        ({"overageDisabledReason": "out_of_credits"}, "billing"),
        ({"overageDisabledReason": "out_of_credits", "resetsAt": 4e12}, "usage_limit"),
    ],
)
def test_no_credit_for_overage_is_billing_only_if_no_window_will_reopen(bench, window, kind):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", **window}}
    assert replay(bench, limit, {"type": "result", "is_error": True}).failure.kind == kind


def test_a_stream_that_stops_before_its_result_is_no_success(bench):
    assert (
        replay(bench, {"type": "system", "subtype": "init", "session_id": "s"}).failure.kind == "agent_error"
    )


def test_a_result_in_an_unknown_form_ends_the_call(bench):
    assert "does not know" in replay(bench, {"type": "result", "usage": []}, then="cat").failure.message


@pytest.mark.parametrize(("bedrock", "passed"), [("1", True), ("", False)])
def test_cloud_keys_are_passed_only_for_that_cloud(bench, monkeypatch, bedrock, passed):
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", bedrock)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    replay(bench, then="env > seen")
    assert ("AWS_ACCESS_KEY_ID=" in (bench.tree / "seen").read_text()) == passed


@real
def test_vertex_gets_googles_credentials_in_the_sandbox_and_no_other_clouds(bench, monkeypatch):
    home = bench.project.home
    put(home / ".claude/settings.json", json.dumps({"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}))
    put(home / ".config/gcloud/login", "google\n")
    put(home / ".aws/login", "amazon\n")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    bench.use_sandbox()
    replay(bench, then="(cat ~/.config/gcloud/login ~/.aws/login; echo $GOOGLE_CLOUD_PROJECT) > seen")
    assert (bench.tree / "seen").read_text() == "google\nshop\n"


def test_it_may_edit_the_projects_sensitive_files_and_no_others(bench):
    token, outside = "npm_" + "a1B2" * 9, bench.project.home / ".bashrc"
    reply = bench.call(
        CLAUDE,
        CLAUDE.create(str(bench.tree / ".npmrc"), token),
        CLAUDE.shell("echo repos: > .pre-commit-config.yaml"),
        CLAUDE.create(str(outside), "x"),
        CLAUDE.result(DONE),
    )
    assert bench.changes() == ["?? .npmrc", "?? .pre-commit-config.yaml"]
    assert ((bench.tree / ".npmrc").read_text(), outside.exists()) == (token, False)
    assert reply.denied == (f"Write {outside}",)
    assert f"Denied: Write {outside}" in bench.activity


def bedrock(bench):
    """Off the network, and told not to ask a cloud's metadata service, so nothing else is reached."""
    bench.use_sandbox()
    bench.launcher = replace(bench.launcher, network="allowlist")
    return {"env": {"ANTHROPIC_BEDROCK_BASE_URL": bench.model.url, "AWS_EC2_METADATA_DISABLED": "true"}}


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def test_a_cloud_chosen_in_its_settings_gets_its_variables_and_credentials(bench, monkeypatch):
    home, choice = bench.project.home, {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"}
    put(home / ".claude/settings.json", json.dumps({"env": choice}))
    put(home / ".aws/credentials", "[work]\naws_access_key_id = dummyid\naws_secret_access_key = dummy\n")
    with serving() as cloud:
        executor = bedrock(bench)
        executor["env"]["ANTHROPIC_BEDROCK_BASE_URL"] = cloud.url
        assert bench.call(CLAUDE, executor=executor).failure.kind == "auth"
        monkeypatch.setenv("AWS_PROFILE", "work")
        bench.call(CLAUDE, executor=executor)
    assert any("Credential=dummyid/" in headers.get("Authorization", "") for headers in cloud.headers)


def test_a_reading_phase_keeps_the_provider_of_the_users_checkout_and_not_the_coders(bench):
    def settings(model):
        return json.dumps({"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": model}})

    put(bench.project.repo / ".claude/settings.json", settings("the-teams"))
    bench.plant({".claude/settings.json": settings("the-coders")})
    bench.call(CLAUDE, CLAUDE.result(DONE), writes=False, checkout=bench.project.repo)
    assert bench.model.requests[0].body["model"] == "the-teams"
