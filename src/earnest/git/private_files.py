"""Files of the user's checkout and git configuration that hold secrets which no agent needs."""

import re
from collections.abc import Sequence
from pathlib import Path

from earnest.git.filters import key_files, without_git_crypt
from earnest.git.repository import Repository

_ENV_FILES = (".env*", "*/.env*", "*/*/.env*")
_SECRET_SETTING = re.compile(
    r"^([ \t]*(?:\[[^\n]*\][ \t]*)?)(?:extraheader|[\w-]*(?:token|pass|password|secret)|helper(?=.*password))"
    r"[ \t]*=(?:.*\\\n)*.*",
    re.IGNORECASE | re.MULTILINE,
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s\"]+:[^/\s\"]*@|(?:(?<=https://)|(?<=http://))[^/\s\"]+@")


def private_files(repository: Repository, copy: Sequence[str]) -> dict[Path, str]:
    """Maps each private file to the text that the sandbox shows in its place."""
    emptied = (*_env_files(repository.root, copy), *key_files(repository.common_dir))
    return {**dict.fromkeys(emptied, ""), **_configuration(repository)}


def without_credentials(configuration: str) -> str:
    """A git configuration file without its tokens, passwords and logins in addresses."""
    return _LOGIN_IN_URL.sub("", _SECRET_SETTING.sub(r"\1", configuration))


def _env_files(root: Path, copy: Sequence[str]) -> list[Path]:
    """The checkout's `.env` files, except those that `copy` puts in every tree anyway."""
    found = {path for pattern in _ENV_FILES for path in root.glob(pattern) if path.is_file()}
    unnamed = (path for path in found if not any(path.match(f"{root}/{entry}") for entry in copy))
    return [path.resolve() for path in unnamed]


def _configuration(repository: Repository) -> dict[Path, str]:
    listing = repository.git.attempt_now("config", "--list", "--show-origin", "--name-only", "-z").paths
    names = {origin.removeprefix("file:") for origin in listing[::2] if origin.startswith("file:")}
    texts = {
        path: path.read_text(errors="replace") for path in ((repository.root / n).resolve() for n in names)
    }
    shown = {path: without_git_crypt(without_credentials(text)) for path, text in texts.items()}
    return {path: text for path, text in shown.items() if text != texts[path]}
