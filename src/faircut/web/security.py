"""Middleware that authenticates every request and adds the security headers."""

import secrets
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faircut.service.project.document import MAX_UPLOAD_BYTES

LOOPBACK_ADDRESS = "127.0.0.1"
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Credentials:
    """The random tokens of one server process.

    The access token is the first path segment of every URL. It is not a cookie, because browsers
    send cookies to every port of a host. The launch token is single-use, because other local
    users can read it in the command line that starts the browser.
    """

    def __init__(self, port: int) -> None:
        self.hosts = {
            f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK_ADDRESS, "localhost")
        }
        self.access_token = secrets.token_urlsafe(24)
        self._launch_token = secrets.token_urlsafe(24)
        self.url = f"http://{LOOPBACK_ADDRESS}:{port}/{self.access_token}/"
        self.launch_url = f"http://{LOOPBACK_ADDRESS}:{port}/{self._launch_token}"

    def is_access_token(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.access_token.encode())

    def consume_launch_token(self, token: str) -> bool:
        is_valid = secrets.compare_digest(token.encode(), self._launch_token.encode())
        if is_valid:
            self._launch_token = secrets.token_urlsafe(24)
        return is_valid


class SecurityMiddleware:
    """Checks Host, Origin, token and body size before the application reads any of the body."""

    def __init__(self, app: ASGIApp, credentials: Credentials) -> None:
        self._app = app
        self._credentials = credentials

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        handler = self._intercept_request(scope) or self._app
        await handler(scope, receive, send_with_headers)

    def _intercept_request(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._credentials.hosts:
            return _create_rejection(HTTPStatus.FORBIDDEN, "The Host header is not this server's.")
        if headers.get("origin") not in (None, f"http://{host}"):
            return _create_rejection(HTTPStatus.FORBIDDEN, "Cross-origin requests are refused.")
        token = scope["path"].removeprefix("/").partition("/")[0]
        if self._credentials.consume_launch_token(token):
            return RedirectResponse(self._credentials.url)
        if not self._credentials.is_access_token(token):
            return _create_rejection(
                HTTPStatus.UNAUTHORIZED, "Open the full address that `faircut serve` printed."
            )
        if "transfer-encoding" in headers:
            return _create_rejection(HTTPStatus.LENGTH_REQUIRED, "Content-Length is required.")
        if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return _create_rejection(
                HTTPStatus.CONTENT_TOO_LARGE, f"The upload limit is {MAX_UPLOAD_BYTES >> 20} MiB."
            )
        return None


def _create_rejection(status: HTTPStatus, message: str) -> Response:
    return JSONResponse({"message": message}, status, headers={"Connection": "close"})
