"""The real host behind an alias in the user's SSH configuration, such as `github.work`."""

import os
import re
import subprocess

from earnest.git.cli import Git

_SSH_REMOTE = re.compile(
    r"((?:git\+)?ssh://(?:[^@/]+@)?|(?:[^@/:]+@)?(?=[^:/]+:(?!//)))(\w[\w.-]*)([:/].*)", re.IGNORECASE
)
_PUBLIC = re.compile(r"((ssh|altssh|www)\.)?(github\.com|gitlab\.com|codeberg\.org)|.+\.ghe\.com")
_NO_WEB_NAME = re.compile(r"[\d.]+|.*:.*|localhost")
_SECONDS = 10


def without_alias(git: Git, remote: str) -> str:
    """The remote's address with the host that ssh would connect to."""
    found = _SSH_REMOTE.fullmatch(remote)
    if not found or _PUBLIC.fullmatch(written := found[2].lower()):
        return remote
    real = _host_name(git, found[2])
    return f"{found[1]}{real}{found[3]}" if _is_alias(written, real) else remote


def _is_alias(written: str, real: str) -> bool:
    """False where the written name is the web host, and only its SSH is routed elsewhere."""
    if _PUBLIC.fullmatch(real):
        return True
    if _NO_WEB_NAME.fullmatch(real):
        return False
    if "." in real and written.startswith((f"{real}-", f"{real}.", f"{real}_")):
        return True  # As git.example.com-work is.
    is_own_subdomain = "." in written and real.endswith(f".{written}")
    return written.count(".") < 2 and not is_own_subdomain


def _host_name(git: Git, host: str) -> str:
    """The real host name, from git's ssh command. `-G` prints the configuration without connecting."""
    ssh = os.environ.get("GIT_SSH_COMMAND") or git.attempt_now("config", "core.sshCommand").text or "ssh"
    try:
        said = subprocess.run(
            ["sh", "-c", f'{ssh} "$@"', "ssh", "-G", host],
            cwd=git.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        ).stdout.decode(errors="replace")
    except subprocess.TimeoutExpired:  # A `Match exec` line may run a slow command.
        return host
    named = re.search(r"^hostname (\S+)$", said, re.MULTILINE)
    return named[1].lower() if named else host
