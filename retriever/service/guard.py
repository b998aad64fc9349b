"""Check the origin, the token and the size of every request."""

import hmac
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# docs/service.md states these limits.
MOST_BODY_BYTES = 10_000_000
MOST_UPLOAD_BYTES = 100_000_000
UPLOAD_PATHS = ("/files", "/files/preview")
_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class RequestGuard:
    """ASGI middleware that refuses bad requests and adds security headers. `public` paths need no token."""

    def __init__(self, app: ASGIApp, token: str | None, public: Collection[str]) -> None:
        self._app, self._token, self._public = app, token, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, received = Headers(scope=scope), 0
        most = MOST_UPLOAD_BYTES if scope["path"] in UPLOAD_PATHS else MOST_BODY_BYTES
        too_large = HTTPException(413, f"The request is larger than {most // 10**6} MB. Send it in parts.")

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        length = headers.get("content-length", "")
        refusal = self._refusal(scope, headers) or (too_large if length.isdecimal() and int(length) > most else None)
        app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers) if refusal else self._app
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine, and would then count as the same origin.
        if self._token is None and not _LOOPBACK.fullmatch(host):
            return HTTPException(403, "Without a token, the service answers only to localhost or 127.0.0.1.")
        public = scope["path"] in self._public and scope["method"] == "GET"
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not public
        if foreign or headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return HTTPException(403, "Pages of other origins may not use this service.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token is None or public:
            return None
        if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self._token.encode()):
            return None
        return HTTPException(401, "Send the token as 'Authorization: Bearer TOKEN'.", {"WWW-Authenticate": "Bearer"})
