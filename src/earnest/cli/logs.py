"""`earnest logs`."""

from collections.abc import Sequence

import click
import msgspec

from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_issue
from earnest.core.events import Entry
from earnest.core.summary import iso_time
from earnest.engine.lookup import known_summary
from earnest.journal.agent_stream import StreamReader
from earnest.journal.follow import follow
from earnest.journal.journal import Journal
from earnest.journal.log_files import LogFile, log_files, matching, no_such_log, read_log
from earnest.text.terminal import one_line, printable
from earnest.views.events import public_event
from earnest.views.summaries import NOTHING_YET
from earnest.views.table import paint
from earnest.views.timeline import clock, day, from_stream, timeline

_RECENT_EVENTS = 200
"""How far back it looks when no issue is named."""
_KINDS = {"prompts": "prompt", "transcripts": "transcript", "checks": "check"}


@click.command("logs")
@click.argument("issue", required=False, shell_complete=complete_issue)
@click.option("-f", "--follow", "following", is_flag=True, help="Keep printing until the issue stops.")
@click.option("-v", "--verbose", is_flag=True, help="Also show what its agents said and did.")
@click.option("--prompts", is_flag=True, help="Print what its agents were asked.")
@click.option("--transcripts", is_flag=True, help="Print its agents' raw output.")
@click.option("--checks", is_flag=True, help="Print the whole output of its failed checks.")
@click.option("--phase", metavar="NAME", help="Only the files of this phase or check.")
@click.option("-n", "--last", type=click.IntRange(1), metavar="N", help="Only the last N lines, or files.")
@json_option
def command(
    issue: str | None,
    following: bool,
    verbose: bool,
    phase: str | None,
    last: int | None,
    as_json: bool,
    **wanted: bool,
) -> None:
    """Show an issue's history, or the latest events of all issues."""
    kinds = [kind for flag, kind in _KINDS.items() if wanted[flag]]
    if (kinds or verbose) and not issue:
        raise click.UsageError("Name an issue, as in `earnest logs 12 --verbose`.")
    if following and (kinds or as_json):
        raise click.UsageError("--follow is for the timeline alone. For JSON, see `earnest run --events`.")
    if phase and not kinds:
        raise click.UsageError("--phase goes with --prompts, --transcripts or --checks.")
    with Journal(here().state_dir) as journal:
        issue = known_summary(journal.summaries, issue).id if issue else None
        files = log_files(journal, issue) if issue else []
        if kinds:
            if not (chosen := matching(files, kinds, phase)):
                click.echo(no_such_log(files), err=True)
            _print_files(chosen[-(last or 0) :], as_json)
            return
        entries = journal.entries(issue, after=0 if issue else journal.last_seq() - _RECENT_EVENTS)
        if as_json:
            events = [event.as_json() for event in map(public_event, entries) if event]
            print_json({"events": events[-(last or 0) :], "files": list(map(_file_json, files))})
            return
        printer = _Printer(issue, StreamReader(journal, issue) if issue and verbose else None)
        printer.show(entries, last)
        if following:
            for news in follow(journal, issue, entries[-1].seq if entries else 0):
                printer.show(news)
        elif not entries:
            click.echo(NOTHING_YET)
        elif files and not verbose:
            click.echo(paint("More with --verbose, --prompts, --transcripts or --checks.", "dim"), err=True)


class _Printer:
    def __init__(self, issue: str | None, stream: StreamReader | None) -> None:
        self._issue, self._stream = issue or "", stream
        self._day = ""

    def show(self, entries: Sequence[Entry], last: int | None = None) -> None:
        spoken = from_stream(self._issue, self._stream.read()) if self._stream else []
        for line in sorted([*timeline(entries), *spoken], key=lambda line: line.at)[-(last or 0) :]:
            if day(line.at) != self._day:
                self._day = day(line.at)
                click.echo(paint(self._day, "dim"))
            click.echo(paint(str(line), line.tone))


def _print_files(files: Sequence[LogFile], as_json: bool) -> None:
    if as_json:
        print_json({"files": [{**_file_json(file), "text": read_log(file)} for file in files]})
        return
    for file in files:
        click.echo(paint(one_line(f"==> {file.name} {file.kind}, {clock(file.at)}: {file.path}"), "now"))
        click.echo(printable(read_log(file)).rstrip() + "\n")


def _file_json(file: LogFile) -> dict[str, object]:
    return {**msgspec.structs.asdict(file), "at": iso_time(file.at)}
