"""The `Signed-off-by` line that a user may want on every commit."""

import re

from earnest.git.cli import Git

_SETTING = "earnest.signOff="
_TRAILERS = re.compile(r"\n\n(?:[\w-]+: .*(?:\n|\Z))+\Z")


def sign_off_setting(identity: str) -> str:
    """The `Git.settings` entry that turns sign-off on. `identity` is from `git var GIT_COMMITTER_IDENT`."""
    return f"{_SETTING}{identity.rpartition('>')[0]}>"


def sign_off_line(git: Git) -> str | None:
    names = (setting.removeprefix(_SETTING) for setting in git.settings if setting.startswith(_SETTING))
    return next((f"Signed-off-by: {name}" for name in names), None)


def signed_off(git: Git, message: str) -> str:
    """The message with the line among its closing trailers, if sign-off is on."""
    if (line := sign_off_line(git)) is None:
        return message
    text = message.rstrip()
    if not (trailers := _TRAILERS.search(text)):
        return f"{text}\n\n{line}\n"
    return message if line in trailers[0].split("\n") else f"{text}\n{line}\n"
