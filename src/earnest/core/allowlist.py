"""Which hosts a sandboxed command may reach."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

NetworkMode = Literal["open", "allowlist"]
OPEN_NETWORK = "The network is open, so an agent can send away whatever it can read."
CLOSE_NETWORK = 'For issues that others write, set `network = "allowlist"` under [sandbox].'

_REGISTRY_VARIABLE = r"(?i)(PIP|UV)_.*INDEX.*|(NPM_CONFIG|YARN|BUN_CONFIG|COREPACK)_.*REGISTRY.*|GOPROXY"
_PUBLIC_REGISTRIES = (
    *("pypi.org", "files.pythonhosted.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"),
    *("proxy.golang.org", "sum.golang.org"),
    *("index.crates.io", "static.crates.io"),
    *("repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org"),
)
_WEB_PORTS = (80, 443)
_ENTRY = re.compile(r"(?P<host>(\*\.)?[\w-]+(\.[\w-]+)*\.?|\[[0-9a-f:]+\])(:(?P<port>[0-9]{1,5}))?", re.ASCII)
_URL = re.compile(r"https?://[^\s,|\"'<>{}]+")


class Entry(NamedTuple):
    """One entry of `allow`."""

    host: str
    """A name, an address, or `*.` and a domain."""
    port: int | None
    """None allows ports 80 and 443."""

    def allows(self, host: str, port: int) -> bool:
        is_host = host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host
        return is_host and port in ((self.port,) if self.port else _WEB_PORTS)


def parse_entry(text: str) -> Entry | None:
    """None if it is not `host`, `*.domain` or either with `:port`. Loopback needs a port."""
    found = _ENTRY.fullmatch(text.strip().lower())
    if found is None:
        return None
    entry = Entry(normal_host(found["host"]), int(found["port"]) if found["port"] else None)
    has_valid_port = not is_loopback(entry.host) if entry.port is None else 0 < entry.port < 1 << 16
    return entry if has_valid_port else None


def normal_host(host: str) -> str:
    return host.lower().strip("[]").removesuffix(".")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_this_machines_own(address: str) -> bool:
    """Whether an address is loopback, unspecified or link-local (where clouds serve credentials)."""
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_link_local or ip.is_unspecified


def registries(env: Mapping[str, str]) -> list[str]:
    """The public package registries, and the mirrors that the user's variables name."""
    mirrors = hosts_in(value for name, value in env.items() if re.fullmatch(_REGISTRY_VARIABLE, name))
    return [*_PUBLIC_REGISTRIES, *mirrors]


def hosts_in(texts: Iterable[str]) -> list[str]:
    """An entry for each HTTP address that the texts hold."""
    entries = []
    for url in (url for text in texts for url in _URL.findall(text)):
        try:
            parts = urlsplit(url)
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            continue  # A malformed URL is of no use to the command either.
        host = parts.hostname or ""
        entries.append(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    return entries


class Allowlist:
    """The hosts that one command may reach. Entries that cannot be read allow nothing."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = {entry for entry in map(parse_entry, entries) if entry}

    def allows(self, host: str, port: int) -> bool:
        return any(entry.allows(normal_host(host), port) for entry in self._entries)

    @property
    def loopback(self) -> dict[int, str]:
        """The allowed ports of this machine, each with its host."""
        return {e.port: e.host for e in sorted(self._entries, key=str) if e.port and is_loopback(e.host)}
