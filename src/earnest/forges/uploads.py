"""Where each forge keeps what people upload.

A link in an issue is never requested as it stands. It must have the form of an upload, so that the token
cannot be made to read anything else, and every redirect must stay on the forge's own hosts.
"""

import re
from urllib.parse import quote, unquote, urljoin, urlsplit

from earnest.forges.address import Address

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_STORAGE = {
    "https://github.com": r"https://([\w-]+\.githubusercontent\.com"
    r"|github-production-(user-asset-6210df|repository-file-5c1aeb)\.s3\.amazonaws\.com)/",
    "https://gitlab.com": r"https://([\w.-]+\.gitlab-static\.net|storage\.googleapis\.com/gitlab-gprd-uploads)/",
}
_GITHUB_IMAGE = r"https://(private-)?user-images\.githubusercontent\.com/\d+/[\w.-]+(\?jwt=[\w.-]+)?"


def upload_url(address: Address, link: str, page: str) -> str | None:
    """The address to download the link from, if it is an upload. `page` is the issue's own address."""
    if address.site == "https://github.com" and re.fullmatch(_GITHUB_IMAGE, link):
        return link
    try:
        parts = urlsplit(link)
    except ValueError:
        return None
    # A forge behind a proxy writes its public name into links, as into the address.
    if parts.netloc.lower() not in ("", urlsplit(address.site).netloc.lower(), urlsplit(page).netloc.lower()):
        return None
    path, project = f"/{parts.path.lstrip('/')}", re.escape(address.project)
    if address.kind == "gitea" and (found := re.search(rf"/attachments/({_UUID})$", path)):
        return f"{address.site}/attachments/{found[1]}"
    if address.kind == "gitlab" and (found := re.search(r"/uploads/([0-9a-f]{10,32})/([^/]+)$", path)):
        uploads = f"{address.api}/projects/{quote(address.project, safe='')}/uploads"
        return _with_name(f"{uploads}/{found[1]}", found[2])
    if address.kind == "github":
        if re.fullmatch(rf"/(user-attachments/assets|(?i:{project})/assets/\d+)/{_UUID}", path):
            return f"{address.site}{path}"
        if found := re.fullmatch(rf"(/(?:user-attachments|(?i:{project}))/files/\d+)/([^/]+)", path):
            return _with_name(f"{address.site}{found[1]}", found[2])
    return None


def _with_name(folder: str, name: str) -> str | None:
    name = unquote(name)
    return None if name in (".", "..") or re.search(r"[/\\]", name) else f"{folder}/{quote(name, safe='')}"


def takes_token(address: Address, url: str) -> bool:
    return _origin(url) in (_origin(address.site), _origin(address.api))


def is_own(address: Address, url: str) -> bool:
    """Whether the URL is on the forge, or on storage that belongs to the forge."""
    if takes_token(address, url):
        return True
    if storage := _STORAGE.get(address.site):
        return bool(re.match(storage, url))
    # A subdomain, such as GitHub Enterprise's media.HOST.
    return bool(re.fullmatch(rf"https://[\w-]+\.{re.escape(urlsplit(address.site).netloc)}/", _origin(url)))


def _origin(url: str) -> str:
    return urljoin(url, "/").lower()
