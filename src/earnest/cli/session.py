"""What the commands that run agents share: a context with progress on the terminal, and their ending."""

import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import click

from earnest.cli.common import print_json
from earnest.cli.display import displaying
from earnest.cli.sequant import follow_sequant_flags
from earnest.cli.settings import settings_for
from earnest.core.summary import SUCCESSFUL, Summary
from earnest.engine.context import RunContext, open_context
from earnest.git.repository import Repository
from earnest.views.stderr import say
from earnest.views.summaries import summaries_json, summaries_text


@asynccontextmanager
async def session(
    repository: Repository, overrides: Mapping[str, Any] = {}, *, needs_agent: bool = True
) -> AsyncIterator[RunContext]:
    settings = settings_for(repository, overrides, needs_agent=needs_agent)
    async with open_context(repository, settings, say) as context, displaying(context.journal):
        await follow_sequant_flags(context)
        yield context


def conclude(summaries: Sequence[Summary], as_json: bool) -> NoReturn:
    if as_json:
        print_json(summaries_json(summaries))
    elif summaries:
        click.echo(f"\n{summaries_text(summaries)}")
    sys.exit(0 if all(summary.state in SUCCESSFUL for summary in summaries) else 1)
