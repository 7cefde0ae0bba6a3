"""Aider. It exits 0 whatever happens and prints only prose, so the facts come from the logs that it keeps."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from earnest.agents import program
from earnest.agents.conversation import Conversation
from earnest.agents.environment import PROVIDER_VARIABLES
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import asking_for
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.git.cli import Git
from earnest.system.files import write_atomically
from earnest.text.json_lines import json_line

_UNATTENDED = (
    *("--yes-always", "--no-pretty", "--no-stream", "--no-fancy-input", "--no-check-update"),
    *("--no-analytics", "--no-show-release-notes", "--no-show-model-warnings", "--no-detect-urls"),
    *("--no-gitignore", "--no-auto-commits", "--no-dirty-commits", "--no-suggest-shell-commands"),
)
_FILES = {
    "--message-file": "prompt",
    "--llm-history-file": "exchanges",
    "--chat-history-file": "chat",
    "--input-history-file": "inputs",
    "--analytics-log": "events",
}
_MOST_BYTES_SHOWN = 200_000


class _Sent(Struct):
    prompt_tokens: int
    completion_tokens: int
    cost: float


class _Event(Struct):
    properties: _Sent


async def call(request: Request) -> Reply:
    # Saying yes to everything includes opening the pages that it offers.
    env = program.environment(request, ("AIDER_*", *PROVIDER_VARIABLES)) | {"BROWSER": "true"}
    state = program.state_folder(env, "HOME", "", inside=".aider")
    conversation = Conversation(request, concluded=True)
    with program.scratch_folder() as scratch:
        prompt = asking_for(request.schema, request.prompt).encode(errors="replace")
        write_atomically(scratch / "prompt", prompt, durable=False)
        if request.writes:
            env |= await _private_git(request.tree, scratch)
        command = program.command(
            request, _argv(request, scratch), env, state=[state, scratch], on_line=conversation.do
        )
        try:
            # It obeys any settings in the folder that it starts in, so a reading phase starts elsewhere.
            finished = await request.launcher.run(
                command if request.writes else replace(command, cwd=scratch)
            )
        finally:
            for cache in request.tree.glob(".aider.tags.cache.v*"):
                shutil.rmtree(cache, ignore_errors=True)
        conversation.end(finished)
        _read_logs(conversation, scratch)
    return conversation.reply()


async def _private_git(tree: Path, scratch: Path) -> dict[str, str]:
    """Aider stages new files, and writes a name into a repository that has none. Neither may reach it."""
    objects = await Git(tree).text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    (scratch / "objects").mkdir()
    return {
        "GIT_INDEX_FILE": str(scratch / "index"),
        "GIT_OBJECT_DIRECTORY": str(scratch / "objects"),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects,
        "GIT_CONFIG_PARAMETERS": "'user.name=Aider' 'user.email=aider@localhost'",
    }


def _argv(request: Request, scratch: Path) -> list[str]:
    effort = "high" if request.effort in ("xhigh", "max") else request.effort
    words = [*_UNATTENDED, *(f"{flag}={scratch / name}" for flag, name in _FILES.items())]
    if not request.writes:
        words += ["--no-git", "--chat-mode=ask", "--dry-run", *_files_named(request)]
    return program.argv(request, words, {"--model": request.model, "--reasoning-effort": effort})


def _files_named(request: Request) -> list[str]:
    """Options that show it the files named in the prompt, except hidden ones, as far as they fit."""
    tree = request.tree.resolve()
    words = re.findall(r"(?<![\w./-])(?:[ab]/)?(\w[\w./-]{0,200}\w)", request.prompt)
    options, room = [], _MOST_BYTES_SHOWN
    for word in dict.fromkeys(words):
        file = tree / word
        is_plain = "/." not in word and file.is_file() and file.resolve() == file
        if is_plain and file.stat().st_size <= room:
            room -= file.stat().st_size
            options.append(f"--read={file}")
    return options


def _read_logs(conversation: Conversation, scratch: Path) -> None:
    for line in _text(scratch / "events").split("\n"):
        if event := json_line(line, _Event):
            sent = event.properties
            conversation.usage += Usage(sent.prompt_tokens, sent.completion_tokens, cost_usd=sent.cost)
    answer = _last_answer(_text(scratch / "exchanges"))
    conversation.say(answer)
    conversation.failure = conversation.failure or _failure(answer, _text(scratch / "chat"))


def _last_answer(exchanges: str) -> str:
    """Empty if the last request failed. Each line in the log starts with its speaker."""
    last = re.split(r"^LLM RESPONSE \S+$", exchanges, flags=re.MULTILINE)[-1]
    return "\n".join(re.findall(r"^ASSISTANT (.*)$", last, flags=re.MULTILINE))


def _failure(answer: str, chat: str) -> Failure | None:
    """In the chat, Aider's own lines are quoted with `>` and the user's are headed with `####`."""
    remarks = "\n".join(re.findall(r"^> (.*?) *$", chat.rpartition("\n#### ")[2], flags=re.MULTILINE))
    if answer:
        gave_up = re.search(r"Only \d+ reflections allowed, stopping\.\Z", remarks)
        return Failure("agent_error", remarks[-1000:]) if gave_up else None
    if "has hit a token limit" in remarks:
        return diagnose(remarks[-1000:], kind="context_overflow")
    _, mark, error = remarks.rpartition("litellm.")
    return diagnose(mark + error[-1000:] or "Aider got no answer from the model.")


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
