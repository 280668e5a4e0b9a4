"""Google Drive answers a request for a large file with a page that asks for a confirmation."""

from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit


def confirmed_address(page: str, page_url: str) -> str:
    """Where the page's download button leads, if that is on the same host. Otherwise empty."""
    button = _DownloadButton()
    button.feed(page)
    address = urlsplit(urljoin(page_url, button.target))
    if not button.target or address[:2] != urlsplit(page_url)[:2]:
        return ""
    return address._replace(query=urlencode(dict(parse_qsl(address.query)) | button.fields)).geturl()


class _DownloadButton(HTMLParser):
    """A form with hidden fields or, on older pages, a link."""

    def __init__(self) -> None:
        super().__init__()
        self.target = ""
        self.fields: dict[str, str] = {}
        self._in_form = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        match tag, attributes:
            case "form", {"id": "download-form", "action": target}:
                self.target, self._in_form = target, True
            case "a", {"id": "uc-download-link", "href": target}:
                self.target = target
            case "input", {"type": "hidden", "name": name, "value": value} if self._in_form:
                self.fields[name] = value

    def handle_endtag(self, tag: str) -> None:
        if tag == "form":
            self._in_form = False
