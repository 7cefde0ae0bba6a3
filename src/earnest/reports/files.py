"""A change's files, with their line counts."""

from earnest.core.evidence import DiffStat
from earnest.reports.entries import Entry, markdown_item
from earnest.reports.layout import fitting, folded, list_of, paragraphs
from earnest.text.phrases import counted

_MOST_UNFOLDED = 6
_FOLDED_BYTES = 2500


def files_total(stat: DiffStat) -> str:
    return f"{counted(stat.count, 'file')}, +{stat.added:,} -{stat.removed:,}"


def file_entries(stat: DiffStat) -> list[Entry]:
    return [Entry([f.path], "binary" if f.binary else f"+{f.added:,} -{f.removed:,}") for f in stat.files]


def files_markdown(stat: DiffStat | None) -> str:
    if stat is None or not stat.count:
        return ""
    items = [markdown_item(entry) for entry in file_entries(stat)]
    first, others = items[:_MOST_UNFOLDED], fitting(items[_MOST_UNFOLDED:], _FOLDED_BYTES)
    rest = list_of(others, stat.count - len(first) - len(others))
    more = folded(counted(stat.count - len(first), "more file"), rest)
    return paragraphs(f"{files_total(stat)}:", "\n".join(first), more)
