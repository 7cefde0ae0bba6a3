"""Downloads one upload from a forge."""

import httpx

from earnest.errors import EarnestError
from earnest.forges.address import Address
from earnest.forges.uploads import is_own, takes_token, upload_url

_MOST_REDIRECTS = 4


async def download(client: httpx.AsyncClient, address: Address, link: str, page: str, limit: int) -> bytes:
    """Downloads an upload. An error's cause is worded so that it can go into a public report."""
    url = upload_url(address, link, page)
    if url is None:
        raise EarnestError("it is not an upload on this forge")
    with_token = takes_token(address, url)
    try:
        for _ in range(1 + _MOST_REDIRECTS):
            response = await client.send(_request(client, url, with_token), stream=True)
            try:
                if response.next_request is None:
                    return await _content(response, limit)
            finally:
                await response.aclose()
            # Only the first address is known to be an upload, so only that gets the token.
            url, with_token = str(response.next_request.url), False
            if not is_own(address, url):
                raise EarnestError("the forge sent the request on to another host")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise EarnestError(f"the download failed ({type(error).__name__})") from error
    raise EarnestError("the forge redirects it too often")


def _request(client: httpx.AsyncClient, url: str, with_token: bool) -> httpx.Request:
    # Ask for no compression, so that the size limit also bounds memory.
    request = client.build_request("GET", url, headers={"Accept": "*/*", "Accept-Encoding": "identity"})
    for name in () if with_token else ("Authorization", "Cookie"):
        request.headers.pop(name, None)
    return request


async def _content(response: httpx.Response, limit: int) -> bytes:
    if not response.is_success:
        raise EarnestError(f"the forge answered {response.status_code}")
    headers = response.headers
    if headers.get("content-type", "").startswith("text/html") and "content-disposition" not in headers:
        raise EarnestError("the forge answered with a page, such as its sign-in form")
    content = bytearray()
    async for chunk in response.aiter_raw():
        content += chunk
        if len(content) > limit:
            raise EarnestError(f"it is larger than {limit // 1_000_000} MB")
    return bytes(content)
