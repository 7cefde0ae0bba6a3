"""A pull request's body: Earnest's report, then the project's template, which people may edit."""

import re

from earnest.core.record import digest

TICKED_BY_EARNEST = " _(established by Earnest)_"
_TEMPLATE = re.compile(r"^<!-- earnest:template (\w+) -->$(.*)", re.MULTILINE | re.DOTALL)
_OWN_TICK = re.compile(rf"\[[xX]\](.*){re.escape(TICKED_BY_EARNEST)}")


def with_template(report: str, template: str, earlier_body: str = "") -> str:
    """The template comes last, where markup that it leaves open hides nothing.

    It replaces the one in the earlier body, unless a person has edited that one or there is no new one.
    That one then stays, less the ticks of Earnest's that no longer hold.
    """
    report = report.replace("<!-- earnest:template", "<!--\u200b earnest:template").strip()  # From a log.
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
