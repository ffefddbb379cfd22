"""Who may talk to the server: only its own page, opened with the secret, on this machine or through a tunnel."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # a tunnel may end at another port
LARGEST_BODY = 1 << 20
HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


def _same(text: str, secret: str) -> bool:
    return secrets.compare_digest(text.encode(errors="replace"), secret.encode())


class Guard:
    """Lets through requests whose path starts with `secret`.

    Attributes:
        ticket: A path that leads to the secret one, once. A browser is started with it, since other users of the
            machine can read a command line.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self.app, self.secret = app, secret
        self.ticket: str | None = secrets.token_urlsafe(24)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, first = Headers(scope=scope), scope["path"][1:].partition("/")[0]
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        if not LOCAL_HOST.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if self.ticket and _same(first, self.ticket):
            self.ticket = None
            return RedirectResponse(f"/{self.secret}/")
        if not _same(first, self.secret):
            return PlainTextResponse("Open the whole address that dmssn view printed.", 403)
        if "transfer-encoding" in headers or not length.isdigit() or int(length) > LARGEST_BODY:
            return PlainTextResponse("The request is too large.", 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, with_headers)
