"""What may be downloaded from a forge, and where the token goes. No request leaves the process."""

import httpx
import pytest

from earnest.errors import EarnestError
from earnest.forges.address import Address
from earnest.forges.download import download

pytestmark = pytest.mark.anyio

GITHUB = Address("github", "https://api.github.com", "acme/shop")
GITLAB = Address("gitlab", "https://git.example/api/v4", "acme/web/shop")
GITEA = Address("gitea", "https://git.example/api/v1", "acme/shop")
UUID = "0a1b2c3d-0000-4000-8000-000000000000"
SECRET = "0123456789abcdef0123456789abcdef"
ASSET = f"https://github.com/user-attachments/assets/{UUID}"


class Forge:
    def __init__(self, *replies):
        self.replies, self.asked = list(replies), []

    def reply(self, request):
        self.asked.append((str(request.url), "authorization" in request.headers))
        status, headers, content = self.replies.pop(0) if self.replies else (200, {}, b"content")
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(content))

    async def get(self, address, link):
        headers, transport = {"Authorization": "Bearer token"}, httpx.MockTransport(self.reply)
        async with httpx.AsyncClient(headers=headers, transport=transport) as client:
            return await download(client, address, link, "https://public.example/issues/1", 1_000_000)


def redirect(url):
    return 302, {"location": url}, b""


@pytest.mark.parametrize(
    ("address", "link", "url", "with_token"),
    [
        (GITHUB, ASSET, ASSET, True),
        (
            GITHUB,
            "https://github.com/acme/shop/files/12/a b.log?x",
            "https://github.com/acme/shop/files/12/a%20b.log",
            True,
        ),
        (GITHUB, *["https://user-images.githubusercontent.com/1/2-a.png"] * 2, False),
        (
            GITLAB,
            f"/uploads/{SECRET}/a.png",
            f"{GITLAB.api}/projects/acme%2Fweb%2Fshop/uploads/{SECRET}/a.png",
            True,
        ),
        (GITEA, f"attachments/{UUID}", f"https://git.example/attachments/{UUID}", True),
        (
            GITEA,
            f"https://public.example/acme/shop/attachments/{UUID}",
            f"https://git.example/attachments/{UUID}",
            True,
        ),
    ],
)
async def test_an_upload_is_asked_for_at_the_forges_own_address(address, link, url, with_token):
    forge = Forge()
    assert (await forge.get(address, link), forge.asked) == (b"content", [(url, with_token)])


@pytest.mark.parametrize(
    ("address", "link"),
    [
        (GITHUB, ASSET.replace("github.com", "github.com.other.example")),
        (GITHUB, ASSET.replace("github.com", "github.com@other.example")),
        (GITHUB, "https://github.com/acme/private/files/12/a.log"),
        (GITHUB, "https://api.github.com/user"),
        (GITHUB, "https://[broken/a.png"),
        (GITLAB, f"/uploads/{SECRET}/..%2F..%2Fvariables"),
        (GITLAB, f"/uploads/{SECRET}/.."),
        (GITEA, f"//other.example/attachments/{UUID}"),
        (GITEA, "/acme/private/raw/branch/main/a.png"),
    ],
)
async def test_any_other_link_is_refused_without_a_request(address, link):
    forge = Forge()
    with pytest.raises(EarnestError, match="not an upload"):
        await forge.get(address, link)
    assert forge.asked == []


@pytest.mark.parametrize(
    "url",
    ["https://github-production-user-asset-6210df.s3.amazonaws.com/1/a.png?sig=x", "https://github.com/a"],
)
async def test_a_redirect_within_the_forges_hosts_is_followed_without_the_token(url):
    forge = Forge(redirect(url))
    assert (await forge.get(GITHUB, ASSET), forge.asked) == (b"content", [(ASSET, True), (url, False)])


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([redirect("https://other.example/a.png")], "another host"),
        ([redirect("https://other-bucket.s3.amazonaws.com/a.png")], "another host"),
        ([redirect("http://github.com/a.png")], "another host"),
        ([redirect(ASSET)] * 5, "too often"),
        ([redirect("/login"), (200, {"content-type": "text/html"}, b"<form>")], "sign-in form"),
        ([(404, {}, b"")], "answered 404"),
        ([(200, {}, b"x" * 1_000_001)], "larger than 1 MB"),
    ],
)
async def test_what_cannot_be_had_is_given_up_with_the_reason(replies, reason):
    forge = Forge(*replies)
    with pytest.raises(EarnestError, match=reason):
        await forge.get(GITHUB, ASSET)
    assert len(forge.asked) == len(replies)
