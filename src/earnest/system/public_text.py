"""The one gate for text that leaves this machine: it takes out secrets and local paths."""

import html
import os
import re
from pathlib import Path

from earnest.system.redaction import MASK, redact

_ESCAPED_WORD = re.compile(r"(?<!\S)[^\s\\&\u200b]*+[\\&\u200b]\S*")
_ESCAPE = re.compile(r"[\\\u200b]")

_folders: dict[str, str] = {}


def keep_folder_private(folder: Path, name: str) -> None:
    """From now on `publishable` shows `[name]` in place of this folder's path."""
    _folders.update(dict.fromkeys(_spellings(folder), name))


def publishable(text: str) -> str:
    """For Markdown too, whose escapes would otherwise hide a secret or a path from the search."""
    text = _ESCAPED_WORD.sub(_masked_if_secret, redact(text))
    folders = dict.fromkeys(_spellings(Path.home()), "home") | _folders
    # A path such as /app says nothing of the machine, and is as likely a route in the text.
    for folder in sorted((path for path in folders if path.count("/") > 1), key=len, reverse=True):
        spelled = r"\\?".join(map(re.escape, folder))
        text = re.sub(rf"(?<![\w.]){spelled}(?![\w-])", f"[{folders[folder]}]", text)
    return text


def _spellings(folder: Path) -> tuple[str, str]:
    """Programs often print a path with its links resolved."""
    return str(folder), os.path.realpath(folder)


def _masked_if_secret(word: re.Match[str]) -> str:
    plain = html.unescape(_ESCAPE.sub("", word[0]))
    return word[0] if redact(plain) == plain else MASK
