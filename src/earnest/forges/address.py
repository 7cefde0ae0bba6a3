"""Where a repository's forge is, judging by the address of its remote."""

import re
from urllib.parse import unquote, urlsplit

from earnest.config.schema import ForgeSettings
from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.forges.forge import ForgeKind, Reference

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?(\[[^/\]]+\]|[^:/]+):(?!//)(.+)")
_ISSUE_PATH = re.compile(r"/(.+?)(?:/-)?/(?:issues|work_items|(pulls?|merge_requests))/(\d{1,18})(?:/.*)?")
_WEB_HOSTS = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
}
_HOSTS: dict[ForgeKind, str] = {
    "github": r"github\..+|.+\.ghe\.com",
    "gitlab": r"gitlab\..+",
    "gitea": r"(gitea|forgejo)\..+|codeberg\.org",
}
_API_PATHS: dict[ForgeKind, str] = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}


class Address(Record, frozen=True):
    """A forge's kind, its API's URL and the project's path."""

    kind: ForgeKind
    api: str
    project: str
    """`owner/name`; on GitLab with any subgroups."""
    fork: str | None = None
    """The project that branches are pushed to, if that is another."""

    @property
    def source(self) -> str:
        """The project that pull requests come from."""
        return self.fork or self.project

    @property
    def site(self) -> str:
        """The address of the forge's pages."""
        if self.api.endswith(_API_PATHS[self.kind]):
            return self.api.removesuffix(_API_PATHS[self.kind])
        return self.api.replace("://api.", "://", 1)

    def holds(self, reference: Reference) -> bool:
        """Whether the issue belongs to this project. A bare number always does."""
        if not reference.url:
            return True
        ours, theirs = urlsplit(f"{self.site}/{self.project}".lower()), urlsplit(reference.url.lower())
        found = _ISSUE_PATH.fullmatch(theirs.path)
        host = _WEB_HOSTS.get(theirs.hostname or "", theirs.hostname)
        return found is not None and host == ours.hostname and f"/{found[1]}" == ours.path

    def number_of(self, reference: Reference) -> int:
        if not self.holds(reference):
            raise EarnestError(
                f"{reference.url} is not an issue of this repository, {self.site}/{self.project}.",
                "Run Earnest in a checkout of that repository. In a fork of it, add it as a remote: "
                "`git remote add upstream URL`.",
            )
        return reference.number


def parse_reference(text: str) -> Reference | None:
    """Reads `12`, `#12` or an issue's URL. Anything else is None, and may be a file."""
    text = text.strip()
    if number := re.fullmatch(r"#?([0-9]{1,18})", text):
        return Reference(int(number[1]))
    url = re.fullmatch(
        r"(https?://)(?:[^/]*@)?([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[^?#]*)?.*", text, re.IGNORECASE
    )
    if not url:
        return None
    shown = "".join(url.groups(""))
    found = _ISSUE_PATH.fullmatch(url[4] or "")
    if not found or found[2] or not _is_plain_web_address(shown):
        what = "a pull request, not an issue" if found and found[2] else "not the address of an issue"
        raise EarnestError(f"{shown} is {what}.", "Give an issue's number or URL, or a Markdown file.")
    return Reference(int(found[3]), shown)


def locate(remote: str, settings: ForgeSettings) -> Address:
    """The forge for a remote's address. That may hold a password, so no message repeats it."""
    origin, path = _split(remote)
    site = (settings.url or origin or "").rstrip("/")
    if not _is_plain_web_address(site):
        raise EarnestError(
            "`url` under [forge] is not a plain http(s) address."
            if settings.url
            else f"The address of the remote `{settings.remote}` names no forge.",
            'Set `url = "https://..."` under [forge] in earnest.toml, or give the issue as a Markdown file.',
        )
    kind = settings.kind or _kind_at(site)
    segments = [segment for segment in path.rstrip("/").removesuffix(".git").split("/") if segment]
    over_http = remote.startswith(("http://", "https://"))
    if kind == "gitlab":
        # Only the `url` setting can tell a server's sub-path from a group's name.
        sub_path = urlsplit(site).path.removesuffix(_API_PATHS[kind]) if over_http else ""
        project = "/".join(segments).removeprefix(f"{sub_path}/".lstrip("/"))
    else:
        project = "/".join(segments[-2:])
        if not settings.url and over_http:
            site = "/".join([site, *segments[:-2]])
    project = (settings.repository or project).strip("/")
    if not re.fullmatch(r"[\w.+-]+(/[\w.+-]+)+", project):
        raise EarnestError(
            f"`{project}` is not the name of a repository on {site}.",
            'Set `repository = "owner/name"` under [forge] in earnest.toml.',
        )
    return Address(kind, _api_at(site, kind), project)


def _split(remote: str) -> tuple[str | None, str]:
    """The forge's likely origin (None for a local path), and the repository's path."""
    if scp := _SCP_LIKE.fullmatch(remote):
        remote = f"ssh://{scp[1]}/{scp[2]}"
    url = re.fullmatch(r"([\w+]+)://(?:.*@)?(\[[^/\]]+\]|[^:/]+)(:\d*)?(/.*)", remote)
    if not url:
        return None, remote
    scheme, host, port, path = url.groups("")
    host = _WEB_HOSTS.get(host.lower(), host.lower())
    # An SSH port says nothing about the web port.
    return f"{scheme}://{host}{port}" if scheme in ("http", "https") else f"https://{host}", unquote(path)


def _is_plain_web_address(site: str) -> bool:
    try:
        port = urlsplit(site).port
    except ValueError:
        return False
    return port != 0 and bool(re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#]*)?", site))


def _kind_at(site: str) -> ForgeKind:
    host = (urlsplit(site).hostname or "").removeprefix("api.")
    for kind, pattern in _HOSTS.items():
        if re.fullmatch(pattern, host) or site.endswith(_API_PATHS[kind]):
            return kind
    raise EarnestError(
        f"The name {host} does not tell what kind of forge it is.",
        'Set `kind = "github"`, "gitlab" or "gitea" under [forge], and `url` if it is on another host.',
    )


def _api_at(site: str, kind: ForgeKind) -> str:
    host = urlsplit(site).hostname or ""
    if site.endswith(_API_PATHS[kind]) or (kind == "github" and host.startswith("api.")):
        return site
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return site + _API_PATHS[kind]
