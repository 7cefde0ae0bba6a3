"""Tells a task list from the checkboxes of an issue form: pledges, choices, surveys and offers to help.

If a form's checkbox became a criterion, work could be `ready` for meeting "Looked for duplicates". So where
the signs are weak, the answer is "unsure", and the planner decides.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from earnest.core.issue_headings import words_of
from earnest.core.issue_outline import Statement

BoxKind = Literal["task", "form", "unsure"]

_READ_CHARACTERS = 300
_LINK_TARGET = re.compile(r"\]\([^()]*\)")


def _finder(patterns: str) -> Callable[[str], object]:
    """Searches the output of `words_of` for any of the comma-separated patterns, compiled on first use."""
    return partial(re.search, "|".join(each.strip() for each in patterns.split(",")))


# Matches what the reporter did, agrees to or offers, but not "I can log in" or "I am redirected".
_is_pledge = _finder(r"""
    ^(yes )?i (have|ve) (already |also |\w+ly |not )?(\w+ed|read|run|done|made)\b,
    ^(yes )?i (am|m) (willing|interested|sure|confident|aware|using|running|happy)\b,
    ^i (am|m) (reporting|requesting|asking)\b,
    ^(yes )?i (agree|confirm|understand|acknowledge|certify|promise|searched|checked|tried|ran|did|looked)\b,
    ^(yes )?i (\w+ )+?(submit|open|send|make|create|provide) (a|the) (pr|pull request|merge request|patch)\b,
    ^(yes )?i (would like|d like|want|can|will) (to )?(help|contribute|work on)\b,
    ^我(已|同意|确认|確認|愿意|願意|承诺), ^ich (habe|stimme|bestatige)\b, ^j ai (\w+e|lu)\b,
    ^(he (leido|buscado|revisado)|eu (li|procurei|concordo))\b, ^я (\w+л|\w+ла|согласен)\b
""")
_is_about_reporting = _finder(r"""
    ^i (have|ve|read)\b, ^(searched|looked|checked|tried)\b, ^read (the|our)\b, ^this is (a|an|not)\b,
    \b(for|not a|no) duplicates?\b, \b(issue|bug) ?tracker\b, \bdiscussions?\b, \bfaq\b,
    \b(existing|similar|open|closed|known|other|previous) (\w+ )?(issues?|reports?|tickets?)\b,
    \bcode of conduct\b, \bcontribut(ing|ion|or) guide, \bthis (issue|report|request)\b,
    \b(latest|newest) (\w+ )?(version|release)\b, \breproduc, \bminimal example\b, \bdescription of\b,
    \boutput of\b, \boperating system\b, \bwilling\b, \bpull request\b, \bsubmit,
    搜索过, 阅读过, 已搜索, 已阅读, 確認しました, 読みました
""")
_is_form_heading = _finder(r"""
    \bbefore (you|submit|open|post|fil|creat|report|send), \b(pre ?flight|pre ?requisites?|validations)\b,
    \b(code of conduct|terms|acknowledge?ments?|confirmations?|agreements?|participation|contributions?)\b,
    \b(initial|self|first|preliminary|sanity|system) checks?\b, \bplease (confirm|tick|check|select|verify)\b,
    ^(is|are|do|does|did|have|has|would|will|can|which|where|how)\b, ^what (\w+ )+?(you|your)\b,
    \b(kind|type|category|categories|severity|priority|impact|urgency|affected|affects|duplicates?)\b,
    ^(os|operating systems?|platforms?|browsers?|environments?|versions?|components?|areas?|packages?)$,
    提交前, 确认, 类型, 自查
""")
_is_task_heading = _finder(r"""
    \b((sub ?)?tasks?|task ?list|to ?dos?|requirements|deliverables|goals?|objectives?|scope|plan|work)\b,
    \b(action items|next steps|implementation|(proposed|required) (changes?|solution)|expected|needs to)\b,
    ^(please|changes)$, \b(aufgaben|anforderungen|taches|tareas|tarefas|requisitos|задачи|требования)\b,
    任务, 任務, 待办, 需求, タスク, やること, 要件
""")
_VERBS = """
    add allow bump change convert create define delete deprecate disable document drop enable expose extract
    fix handle implement improve introduce migrate move prevent refactor reject remove rename replace return
    rewrite show split stop support update upgrade validate write
"""
_asks_for_work = _finder(rf"^({'|'.join(_VERBS.split())}) \w, \b(should|must|shall|returns|raises)\b")


def kinds_of(boxes: Sequence[Statement], in_form: bool) -> list[BoxKind]:
    """Classifies the checkboxes of one list. `in_form` says that the issue looks like a filled-in form."""
    texts = [words_of(_LINK_TARGET.sub("]", box.text[:_READ_CHARACTERS])) for box in boxes]
    kind = _kind_of_list(boxes, texts, in_form)
    beside_others: BoxKind = "unsure" if kind == "task" else "form"
    return [
        ("form" if box.ticked else beside_others) if _is_pledge(text) else kind
        for box, text in zip(boxes, texts, strict=True)
    ]


def _kind_of_list(boxes: Sequence[Statement], texts: list[str], in_form: bool) -> BoxKind:
    def half(test: Callable[[str], object]) -> bool:
        return 2 * sum(1 for text in texts if test(text)) >= len(texts)

    heading, ticked = words_of(boxes[0].lead[:_READ_CHARACTERS]), [box.ticked for box in boxes]
    is_asked = bool(_is_form_heading(heading)) or boxes[0].lead.rstrip("*_ ").endswith(("?", "？"))
    is_short = all(len(text.split()) <= 3 for text in texts)
    if half(_asks_for_work) and not half(_is_pledge):
        return "unsure" if _is_form_heading(heading) or (in_form and all(ticked)) else "task"
    if half(lambda text: _is_pledge(text) or _is_about_reporting(text)):
        if all(map(_is_pledge, texts)) or (any(ticked) and (is_asked or in_form)):
            return "form"
        if in_form or not _is_task_heading(heading) or all(ticked):
            return "unsure"
    if _is_task_heading(heading) and not _is_form_heading(heading) and not (in_form and any(ticked)):
        return "task"
    if is_asked:
        return "form" if any(ticked) and (is_short or all(ticked)) else "unsure"
    looks_chosen = heading and any(ticked) and (is_short or all(ticked))
    return "unsure" if in_form or looks_chosen else "task"


def looks_like_form(body: str) -> bool:
    """Whether the body is a filled-in form, which GitHub and Gitea write as `###` headings with answers."""
    starts_so = body.startswith("### ") and "\n\n### " in body
    return starts_so or "\n_No response_" in body
