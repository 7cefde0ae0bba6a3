"""Tells a person that an issue was delivered or needs them: by a command, a webhook or the desktop."""

import html
import json
import sys
from collections.abc import Awaitable, Callable, Sequence

import anyio

from earnest.agents.environment import expanded
from earnest.config.schema import NotifySettings
from earnest.core.notifications import calls_for_person, is_new_ending
from earnest.core.summary import Summary
from earnest.engine.context import RunContext, process_registry
from earnest.errors import EarnestError
from earnest.journal.journal import Journal
from earnest.journal.log_files import log_folder
from earnest.reports import notification
from earnest.system.launcher import Command, Launcher
from earnest.system.redaction import keep_secret, redact

TIMEOUT = 15

Notifier = Callable[[RunContext, Summary], Awaitable[None]]


def news_of(context: RunContext, journal: Journal, issue: str) -> Summary | None:
    """The issue's summary, if its last event is an ending that the user wants to be notified of."""
    if context.settings.notify == NotifySettings() or not is_new_ending(journal.entries(issue)):
        return None
    summary = journal.summaries.of(issue)
    return summary if summary and calls_for_person(summary) else None


async def tell(context: RunContext, summary: Summary | None) -> None:
    """Runs the notifiers. A failure is reported, and affects neither the issue nor the other notifiers."""
    if summary is None:
        return

    async def attempt(key: str, notifier: Notifier) -> None:
        try:
            await notifier(context, summary)
        except (EarnestError, OSError) as error:
            context.notify(redact(f"`{key}` under [notify] did not tell of #{summary.id}. {error}"))

    notifiers = {"command": _by_command, "url": _by_webhook, "desktop": _on_desktop}
    # The ending is recorded already, so a notification that a signal cut off would never be sent.
    with anyio.CancelScope(shield=True):
        async with anyio.create_task_group() as tasks:
            for key, notifier in notifiers.items():
                if getattr(context.settings.notify, key):
                    tasks.start_soon(attempt, key, notifier)


async def _by_command(context: RunContext, summary: Summary) -> None:
    await _run(
        context, summary, context.settings.notify.command, f"{json.dumps(notification.entry(summary))}\n"
    )


async def _on_desktop(context: RunContext, summary: Summary) -> None:
    await _run(context, summary, desktop_command(summary, sys.platform))


def desktop_command(summary: Summary, platform: str) -> list[str]:
    title, body = notification.headline(summary), notification.body(summary)
    if platform == "darwin":
        script = (
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        )
        return ["osascript", *(word for line in script for word in ("-e", line)), title, body]
    # notify-send reads backslash escapes in the body, and the desktop reads markup.
    return ["notify-send", "--", title, html.escape(body, quote=False).replace("\\", "\\\\")]


async def _run(context: RunContext, summary: Summary, argv: Sequence[str], stdin: str = "") -> None:
    """Runs the user's own program: outside the sandbox, with their environment except forge tokens."""
    repository = context.repository
    launcher = Launcher(pass_env=("*",), registry=process_registry(repository))
    log = log_folder(repository.state_dir, summary.id) / "notify.log"
    done = await launcher.run(Command(argv, repository.root, log, TIMEOUT, stdin=stdin.encode()))
    if done.exit_code:
        ending = f"did not end within {TIMEOUT} s" if done.timed_out else f"exits {done.exit_code}"
        raise EarnestError(f"`{argv[0]}` {ending}.", f"Its output is in {log}.")


async def _by_webhook(context: RunContext, summary: Summary) -> None:
    import httpx  # Deferred: issue files need no HTTP client.

    url = expanded({"url": context.settings.notify.url}, "It")["url"].strip()
    keep_secret(url)  # A webhook's URL is a secret.
    payload = {**notification.entry(summary), "text": notification.chat_text(summary)}
    try:
        with anyio.fail_after(TIMEOUT):
            async with (
                httpx.AsyncClient(timeout=None) as client,
                client.stream("POST", url, json=payload) as reply,
            ):
                status = reply.status_code
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, UnicodeError) as error:
        cause = str(error) or type(error).__name__
        raise EarnestError(f"The webhook did not answer: {cause}", "Check its address.") from error
    if not httpx.codes.is_success(status):
        raise EarnestError(
            f"The webhook answered {status}.", "Check its address. Redirects are not followed."
        )
