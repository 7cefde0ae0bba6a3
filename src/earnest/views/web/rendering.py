"""Templates to HTML. Titles, reports, diffs and logs come from outside, and can only ever be text."""

import re
import time
from dataclasses import dataclass

import jinja2
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

from earnest.core.cause import cause_of
from earnest.core.record import digest
from earnest.git.repository import Repository
from earnest.reports.advice import local_time
from earnest.reports.layout import FOLD_END, FOLD_START
from earnest.text.terminal import printable
from earnest.views.board import Row
from earnest.views.format import count, dollars, duration
from earnest.views.summaries import cause_in_short, choices_of, tone_of
from earnest.views.timeline import clock
from earnest.views.web.actions import actions_for, next_by_command, next_on_page

_CODE_TAG = re.compile("<(/?)code>")


@dataclass(frozen=True)
class Page:
    """A template and the values that it shows."""

    template: str
    shows: dict[str, object]


@dataclass(frozen=True)
class Site:
    """What all of one dashboard's pages share. It does not hold the key, so no page can show it."""

    repository: Repository
    can_act: bool

    @property
    def id(self) -> str:
        """Tells an open tab that another repository's dashboard has taken the port."""
        return digest(ascii(self.repository.root), self.can_act)

    def render(self, page: Page) -> str:
        template = _templates.get_template(f"{page.template}.html")
        return template.render(page.shows, site=self, now=time.time())


def markdown(text: str) -> Markup:
    return Markup(_markdown.render(printable(text)))


def _with_code(text: str) -> Markup:
    """For Earnest's own sentences, whose only markup is the backtick."""
    parts = enumerate(printable(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in parts)


def _cause(issue: Row) -> str:
    """From the state, since a summary that an earlier release stored may not name the open problem."""
    summary, ending = issue.summary, issue.state.ending
    if summary.state == "interrupted":
        return f"Its run was stopped{f' during {summary.step}' if summary.executor else ''}."
    return cause_in_short(summary._replace(detail=cause_of(issue.state, ending)) if ending else summary)


def _code_tag(state: StateInline, silent: bool) -> bool:
    """Reports use this tag for code that holds a pipe."""
    found = _CODE_TAG.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _fold_tag(state: StateBlock, line: int, _: int, silent: bool) -> bool:
    """The lines with which reports fold their detail. A fold that was never opened cannot be closed."""
    text, depth = state.src[state.bMarks[line] : state.eMarks[line]].strip(), state.env.get("folds", 0)
    start = FOLD_START.fullmatch(text)
    if not start and not (text == FOLD_END and depth):
        return False
    if not silent:
        opened = start and Markup("<details><summary>{}</summary>").format(start[1])
        state.push("html_block", "", 0).content = str(opened or FOLD_END)
        state.env["folds"], state.line = depth + (1 if start else -1), line + 1
    return True


def _without_styles(state: StateCore) -> None:
    """A table's alignment is an inline style, which the page's policy refuses."""
    for token in state.tokens:
        token.attrs.pop("style", None)


_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_markdown.inline.ruler.push("code_tag", _code_tag)
_markdown.block.ruler.before("paragraph", "fold_tag", _fold_tag)
_markdown.core.ruler.push("without_styles", _without_styles)

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("earnest.views.web"),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    actions=actions_for,
    amount=count,
    cause=_cause,
    choices=choices_of,
    clock=clock,
    digest=digest,
    dollars=dollars,
    duration=duration,
    local_time=local_time,
    markdown=markdown,
    next_by_command=next_by_command,
    next_on_page=next_on_page,
    tone=tone_of,
    with_code=_with_code,
)
