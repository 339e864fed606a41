"""Talks to the sign-in service: Microsoft's device code, Google's loopback redirect, refresh."""

import logging
import secrets
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session

from imapspam.config import Account, OAuth
from imapspam.credentials.oauth import Tokens
from imapspam.errors import LoginRefusedError, ServerError
from imapspam.providers import SIGN_IN_SERVICES

HTTP_SECONDS = 30
SIGN_IN_SECONDS = 900
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"

logging.getLogger("authlib").setLevel(logging.WARNING)  # its debug lines hold tokens


def sign_in(account: Account, settings: OAuth, tell: Callable[[str], None]) -> Tokens:
    flow = _device_flow if settings.provider == "microsoft" else _loopback_flow
    with _session(account, settings) as session:
        url = settings.sign_in_url or SIGN_IN_SERVICES[settings.provider].sign_in_url
        return _tokens(flow(session, url, tell))


def refresh(account: Account, settings: OAuth, refresh_token: str) -> Tokens:
    with _session(account, settings) as session:
        return _tokens(session.refresh_token(refresh_token=refresh_token))


@contextmanager
def _session(account: Account, settings: OAuth) -> Iterator[Any]:
    service = SIGN_IN_SERVICES[settings.provider]
    token_url = settings.token_url or service.token_url
    host = urlsplit(token_url).hostname
    with OAuth2Session(
        settings.client_id,
        settings.client_secret or None,
        token_endpoint_auth_method="client_secret_post" if settings.client_secret else "none",
        scope=settings.scope or service.scope,
        token_endpoint=token_url,
        code_challenge_method="S256",
        default_timeout=HTTP_SECONDS,
    ) as session:
        try:
            yield session
        except AuthlibBaseError as error:
            if error.error in ("temporarily_unavailable", "server_error"):
                raise ServerError(f"{host} is out of service; try again later") from None
            raise LoginRefusedError(
                f"{host} refused to sign {account.username} in ({error.error}); "
                "check client_id and run `imapspam login`"
            ) from None
        except (requests.RequestException, KeyError, ValueError) as error:
            raise ServerError(
                f"got no usable answer from {host} ({type(error).__name__}); check the network"
            ) from None


def _tokens(answer: dict[str, Any]) -> Tokens:
    if not answer.get("refresh_token"):
        raise AuthlibBaseError("no refresh token was granted")
    expires_at = time.time() + float(answer.get("expires_in", 0))
    return Tokens(answer["refresh_token"], answer["access_token"], expires_at)


def _device_flow(session: Any, url: str, tell: Callable[[str], None]) -> Any:
    request = {"client_id": session.client_id, "scope": session.scope}
    device = session.post(url, data=request, withhold_token=True).json()
    if "error" in device:
        raise AuthlibBaseError(device["error"])
    tell(f"Open {device['verification_uri']} and enter the code {device['user_code']}")
    interval = float(device.get("interval", 5))
    deadline = time.monotonic() + float(device.get("expires_in", SIGN_IN_SECONDS))
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            return session.fetch_token(grant_type=DEVICE_GRANT, device_code=device["device_code"])
        except AuthlibBaseError as error:
            if error.error == "slow_down":
                interval += 5
            elif error.error != "authorization_pending":
                raise
    raise AuthlibBaseError("the code expired")


def _loopback_flow(session: Any, url: str, tell: Callable[[str], None]) -> Any:
    verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(16)
    answer: dict[str, str] = {}

    class Redirect(BaseHTTPRequestHandler):
        timeout = 5  # browsers open spare connections and leave them silent

        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            if query.get("state") != state:
                self.send_error(404)
                return
            answer.update(query)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page and return to imapspam.")

        def log_message(self, format: str, *args: Any) -> None:
            """The request line holds the authorization code."""

    with HTTPServer(("127.0.0.1", 0), Redirect) as server:
        server.timeout = 1
        session.redirect_uri = f"http://127.0.0.1:{server.server_port}/"
        link, _ = session.create_authorization_url(
            url, state=state, code_verifier=verifier, access_type="offline", prompt="consent"
        )
        tell(f"Open this address in a browser on this machine: {link}")
        webbrowser.open(link)
        deadline = time.monotonic() + SIGN_IN_SECONDS
        while not answer and time.monotonic() < deadline:
            server.handle_request()
    if "code" not in answer:
        raise AuthlibBaseError(answer.get("error", "nobody signed in"))
    return session.fetch_token(
        grant_type="authorization_code", code=answer["code"], code_verifier=verifier
    )
