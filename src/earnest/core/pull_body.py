"""A pull request's body: Earnest's report, then the project's template, which people may edit."""

import re

from earnest.core.record import digest

TICKED_BY_EARNEST = " _(established by Earnest)_"
_TEMPLATE = re.compile(r"^<!-- earnest:template (\w+) -->$(.*)", re.MULTILINE | re.DOTALL)
_OWN_TICK = re.compile(rf"\[[xX]\](.*){re.escape(TICKED_BY_EARNEST)}")


def with_template(report: str, template: str, earlier_body: str = "") -> str:
    """Appends the project's template to the report. It comes last, so its unclosed markup hides nothing.

    The template in `earlier_body` is kept if a person has edited it or there is no new one. In that case,
    boxes that Earnest ticked and that no longer hold are unticked.
    """
    # A quoted log may hold our marker, so break it.
    report = report.replace("<!-- earnest:template", "<!--\u200b earnest:template").strip()
    old = _TEMPLATE.search(earlier_body.replace("\r\n", "\n"))
    is_edited = old and old[1] != digest(old[2].split())
    if old and (is_edited or not template):
        text = _OWN_TICK.sub(lambda tick: tick[0] if tick[0] in template else f"[ ]{tick[1]}", old[2]).strip()
    elif template:
        text = f"---\n\n{template}"
    else:
        return report
    stamp = old[1] if old and is_edited else digest(text.split())
    return f"{report}\n\n<!-- earnest:template {stamp} -->\n\n{text}"
