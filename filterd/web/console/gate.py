"""What stands before every page: the login, the check against forged requests, and the protective headers."""

import asyncio
import hmac
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from filterd.server.service import Service
from filterd.store.logins import LIFETIMES, Logins
from filterd.web.access import GUESS_SECONDS, MAX_GUESSES, Guard, Right, network_of
from filterd.web.answers import Refusal, failure
from filterd.web.console.visit import Page, Visit

SESSION = "filterd_session"
MAX_LOGIN, MAX_FORM = 8 << 10, 4 << 20  # bytes
OTHER_SITES = ("cross-site", "same-site")  # the second is a sibling host or port
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, service: Service, guard: Guard) -> None:
        self.service, self.guard = service, guard
        self.logins = Logins(service.store, service.config)

    def public(self, page: Page) -> Handler:
        return partial(self._answer, page)

    def private(self, page: Page, *, uploads: bool = False) -> Handler:
        async def guarded(visit: Visit) -> web.Response:
            if not await self._admit(visit):
                return await _login_form(visit, 401)
            if visit.request.method == "POST":
                await _read_form(visit, MAX_FORM + uploads * self.service.config.smtp.max_size)
                given = visit.text("csrf").encode(errors="replace")
                if visit.csrf and not hmac.compare_digest(given, visit.csrf.encode()):
                    raise Refusal(
                        403, "this form is from an earlier login: go back, reload, and send it again"
                    )
            return await page(visit)

        return self.public(guarded)

    async def _answer(self, page: Page, request: web.Request) -> web.Response:
        visit = Visit(request, self.service)
        try:
            if request.method == "POST" and request.headers.get("Sec-Fetch-Site") in OTHER_SITES:
                raise Refusal(403, "another site sent this form")
            response = await page(visit)
        except Exception as error:
            status, cause, headers = failure(request, error)
            response = await visit.render("error", status, cause=cause)
            response.headers.update(headers)
        response.headers.update(HEADERS)
        return response

    async def _admit(self, visit: Visit) -> bool:
        request = visit.request
        session, authorization = request.cookies.get(SESSION, ""), request.headers.get("Authorization", "")
        if await asyncio.to_thread(self.logins.is_valid, "session", session):
            visit.logged_in, visit.csrf = True, hmac.digest(session.encode(), b"csrf", "sha256").hex()
        elif "Password" in request.headers or authorization.lower().startswith("bearer "):
            self.guard.require(request, Right.ADMIN)  # no other site can make a browser send these
            visit.logged_in = True
        return visit.logged_in

    async def follow_link(self, visit: Visit) -> web.Response:
        """A link cannot be guessed, so it needs no limit, and a guesser cannot lock the admin out."""
        key = visit.request.query.get("key", "")
        if await asyncio.to_thread(self.logins.spend, "link", key):
            return await self._begin_session(visit)
        if await self._admit(visit):
            return visit.redirect("/")
        if key:
            return await _login_form(visit, 403, "This link has been used, or has expired.")
        return await _login_form(visit, 200)

    async def log_in(self, visit: Visit) -> web.Response:
        await _read_form(visit, MAX_LOGIN)
        client = network_of(visit.request.remote or "")
        attempt = await asyncio.to_thread(self.logins.admit_attempt, client, MAX_GUESSES, GUESS_SECONDS)
        if not attempt:
            return await _login_form(visit, 429, "Too many attempts. Wait a minute, or use a link.")
        if not self.guard.is_admin_token(visit.request, visit.text("token").strip()):
            return await _login_form(visit, 403, "That is not the admin token.")
        await asyncio.to_thread(self.logins.excuse_attempt, attempt)
        return await self._begin_session(visit)

    async def log_out(self, visit: Visit) -> web.Response:
        await asyncio.to_thread(self.logins.spend, "session", visit.request.cookies.get(SESSION, ""))
        response = visit.redirect("/login")
        response.del_cookie(SESSION)
        return response

    async def _begin_session(self, visit: Visit) -> web.Response:
        session, response = await asyncio.to_thread(self.logins.issue, "session"), visit.redirect(visit.back)
        visit.set_cookie(response, SESSION, session, LIFETIMES["session"])
        return response


async def _login_form(visit: Visit, status: int, trouble: str = "") -> web.Response:
    request = visit.request
    back = str(request.rel_url) if request.method == "GET" and request.path != "/login" else visit.back
    response = await visit.render("login", status, trouble=trouble, back=back)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"  # RFC 9110, 15.5.2
    return response


async def _read_form(visit: Visit, limit: int) -> None:
    try:
        visit.form = await visit.request.clone(client_max_size=limit).post()
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, f"the form is larger than {limit} bytes") from None
    except (ValueError, LookupError, AssertionError, web.RequestPayloadError):
        raise Refusal(400, "the form is damaged") from None
