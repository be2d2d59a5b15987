"""Who may ask what over HTTP."""

import hmac
import re
import time
from enum import Enum, auto
from functools import lru_cache
from ipaddress import ip_network

from aiohttp import web

from filterd.config import Config
from filterd.settings import LOOPBACK, Endpoint, in_networks
from filterd.state import stored_secret
from filterd.web.answers import Refusal

TOKEN_FILE, TEACH_TOKEN_FILE = "token", "teach-token"
MAX_GUESSES, GUESS_SECONDS = 10, 60
_MAX_GUESSERS = 10_000

# A browser names the page's origin in every POST (Fetch, 3.1). The others are a reverse proxy's marks.
_SECOND_HAND = (
    "Origin", "Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP",
)  # fmt: skip


class Right(Enum):
    ASK = auto()  # programs on this machine, and the admin's token
    TEACH = auto()  # either token
    ADMIN = auto()


def admin_token(config: Config) -> str:
    return config.http.token or stored_secret(config.state, TOKEN_FILE)


def teach_token(config: Config) -> str:
    return stored_secret(config.state, TEACH_TOKEN_FILE)


class Guard:
    def __init__(self, config: Config) -> None:
        self._admin, self._teach = admin_token(config).encode(), teach_token(config).encode()
        self._guesses: dict[tuple[str, bool], set[int]] = {}
        self._counted_since = time.monotonic()

    def require(self, request: web.BaseRequest, right: Right) -> None:
        if right is Right.ASK and is_local_program(request):
            return
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        token = request.headers.get("Password") or (bearer.strip() if scheme.lower() == "bearer" else "")
        if not token:
            challenge = {"WWW-Authenticate": "Bearer"}
            raise Refusal(401, "this needs the token, in a Password header or as a bearer token", challenge)
        # This token is always random, so it needs no limit, and a guesser cannot stop users' reports.
        if hmac.compare_digest(token.encode(errors="replace"), self._teach):
            if right is not Right.TEACH:
                raise Refusal(403, "this token can only teach")
        elif not self.is_admin_token(request, token):
            raise Refusal(403, "the token is wrong")

    def is_admin_token(self, request: web.BaseRequest, token: str) -> bool:
        """Raises Refusal, whatever the token, for a client that has guessed too often."""
        if time.monotonic() - self._counted_since > GUESS_SECONDS:
            self._guesses, self._counted_since = {}, time.monotonic()
        client = network_of(request.remote or ""), _is_second_hand(request)
        if client not in self._guesses and len(self._guesses) >= _MAX_GUESSERS:
            client = "all others", True
        if len(self._guesses.get(client, ())) >= MAX_GUESSES:
            wait = {"Retry-After": str(GUESS_SECONDS)}
            raise Refusal(429, "too many wrong tokens; try again in a minute", wait)
        if hmac.compare_digest(token.encode(errors="replace"), self._admin):
            return True
        # A client that repeats one stale token is not guessing.
        self._guesses.setdefault(client, set()).add(hash(token))
        return False


def is_local_program(request: web.BaseRequest) -> bool:
    """Whether a program on this machine asks for itself, and not for a web page or a proxy's client."""
    if not _is_loopback(request.remote) or _is_second_hand(request):
        return False
    # A page whose own name has been pointed at this machine can GET with no Origin, but under that name.
    return request.method == "POST" or Endpoint(re.sub(r":\d+$", "", request.host).strip("[]")).is_local


def _is_second_hand(request: web.BaseRequest) -> bool:
    return any(map(request.headers.__contains__, _SECOND_HAND))


@lru_cache(maxsize=256)
def _is_loopback(peer: str | None) -> bool:
    return peer == "" or in_networks(peer or "", LOOPBACK)  # a Unix socket's peer has no name


def network_of(peer: str) -> str:
    """One IPv6 client holds a whole /64 (RFC 6177)."""
    return str(ip_network((peer, 64), strict=False)) if ":" in peer and "." not in peer else peer
