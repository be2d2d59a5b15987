"""One request to the console: what it asked, and the ways to answer it. Templates escape every value."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from multidict import MultiDict, MultiDictProxy

from filterd.errors import FilterdError
from filterd.server.service import Service
from filterd.verdict import JUNK_LINE
from filterd.web.answers import parse_query
from filterd.web.console import figures

PAGE_ROWS = 50
_NOTICE = "filterd_notice"
T = TypeVar("T")

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(JUNK_LINE=JUNK_LINE, VERSION=version("filterd"), waterfall=figures.waterfall)
TEMPLATES.filters.update(when=figures.when, count="{:,}".format, points="{:+z.1f}".format)


@dataclass
class Visit:
    request: web.Request
    service: Service
    logged_in: bool = False
    csrf: str = ""
    form: MultiDictProxy[Any] = field(default_factory=lambda: MultiDictProxy(MultiDict()))

    def query(self, kind: type[T]) -> T:
        """The query string as a struct. Empty fields are left out."""
        given = {name: value.strip() for name, value in self.request.query.items() if value.strip()}
        return parse_query(given, kind)

    def text(self, name: str) -> str:
        value = self.form.get(name)
        return value if isinstance(value, str) else ""

    def texts(self, name: str) -> list[str]:
        """The ticked rows of a page."""
        values = [value for value in dict.fromkeys(self.form.getall(name, [])) if isinstance(value, str)]
        if not 0 < len(values) <= PAGE_ROWS:
            raise FilterdError(f"choose from 1 to {PAGE_ROWS} rows first")
        return values

    async def stored(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls a function of the store in a thread, since this loop also carries mail."""
        return await asyncio.to_thread(function, self.service.store, *arguments)

    def older(self, rows: list[dict[str, Any]], key: str) -> str | None:
        """The link to the next page, given one row more than a page. Takes that row off."""
        if len(rows) <= PAGE_ROWS:
            return None
        del rows[PAGE_ROWS:]
        return str(self.request.rel_url.update_query(before=rows[-1][key]))

    async def render(self, template: str, status: int = 200, **values: Any) -> web.Response:
        notice = unquote(self.request.cookies.get(_NOTICE, ""))
        values |= {"visit": self, "config": self.service.config, "notice": notice}
        page = await asyncio.to_thread(TEMPLATES.get_template(f"{template}.html").render, values)
        body = page.encode(errors="replace")
        response = web.Response(body=body, status=status, content_type="text/html", charset="utf-8")
        if notice:
            response.del_cookie(_NOTICE)
        return response

    @property
    def back(self) -> str:
        """The page that the form names, if it is one of ours."""
        place = self.text("back")
        is_ours = place[:1] == "/" and place[1:2] not in ("/", "\\") and place.isprintable()
        return place if is_ours else "/"

    def redirect(self, place: str, notice: str = "") -> web.Response:
        response = web.Response(status=303, headers={"Location": place})
        if notice:  # in a cookie, since anyone could put words in a link
            self.set_cookie(response, _NOTICE, quote(notice), 60)
        return response

    def set_cookie(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        headers = self.request.headers
        is_https = any(
            headers.get(header, "").startswith("https") for header in ("X-Forwarded-Proto", "Origin")
        )
        # Strict would drop the session that a login link on another site's page has just begun.
        response.set_cookie(
            name, value, max_age=seconds, httponly=True, samesite="Lax", secure=is_https or None
        )


Page = Callable[[Visit], Awaitable[web.Response]]
