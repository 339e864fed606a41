"""Talks to the OAuth2 service: a code on any device, a browser on this one, and refreshing."""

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
from imapspam.errors import LoginRefusedError, ServerError
from imapspam.language import Phrase, translated
from imapspam.providers import SIGN_IN_SERVICES

HTTP_SECONDS = 30
SIGN_IN_SECONDS = 900
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
POLL_SECONDS = 5  # the standard's default, and its step when we are told to slow down
MAX_EXPLANATION_LENGTH = 400

Grant = tuple[str, str, float]  # the refresh token, the access token, and when that expires

_USE_BROWSER = Phrase("your organization blocks signing in by code, so try again with --browser")
_ASK_ADMINISTRATOR = Phrase("ask your administrator to approve the application")
# By the code that starts Microsoft's explanation.
_REMEDIES = {
    "AADSTS50011": Phrase("add the redirect http://localhost to the application's registration"),
    "AADSTS53003": _USE_BROWSER,
    "AADSTS530035": _USE_BROWSER,
    "AADSTS65001": _ASK_ADMINISTRATOR,
    "AADSTS90094": _ASK_ADMINISTRATOR,
    "AADSTS7000218": Phrase("switch on 'Allow public client flows' in its registration"),
}

logging.getLogger("authlib").setLevel(logging.WARNING)  # its debug lines hold tokens


def sign_in(
    account: Account, settings: OAuth, tell: Callable[[str], None], in_browser: bool
) -> Grant:
    """Google allows only the browser. Microsoft also takes a code, which suits a server."""
    url = settings.sign_in_url or SIGN_IN_SERVICES[settings.provider].sign_in_url
    with _session(account, settings) as session:
        if settings.provider == "google":
            extras = {"access_type": "offline", "prompt": "consent"}
            return _grant(_loopback_flow(session, url, tell, "127.0.0.1", extras))
        if in_browser:
            # A registration at Microsoft can name localhost, but not its number.
            url, extras = url.replace("/devicecode", "/authorize"), {"login_hint": account.username}
            return _grant(_loopback_flow(session, url, tell, "localhost", extras))
        return _grant(_device_flow(session, url, tell))


def refresh(account: Account, settings: OAuth, refresh_token: str) -> Grant:
    with _session(account, settings) as session:
        return _grant(session.refresh_token(refresh_token=refresh_token))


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
                raise ServerError(
                    Phrase("{host} is out of service; try again later", host=host)
                ) from None
            raise _refusal(account, host, error) from None
        except (requests.RequestException, KeyError, TypeError, ValueError) as error:
            raise ServerError(
                Phrase(
                    "got no usable answer from {host} ({cause}); check the network",
                    host=host,
                    cause=type(error).__name__,
                )
            ) from None


def _refusal(account: Account, host: str | None, error: Any) -> LoginRefusedError:
    # What follows "Trace ID" differs every time, and helps only Microsoft.
    explanation = " ".join(str(error.description or "").partition("Trace ID")[0].split())
    remedy = _REMEDIES.get(
        explanation.partition(":")[0], Phrase("check client_id and run `imapspam login`")
    )
    refused = Phrase(
        "{host} refused to sign {user} in ({code})",
        host=host,
        user=account.username,
        code=error.error,
    )
    if explanation:
        shown = explanation[:MAX_EXPLANATION_LENGTH].rstrip(".")
        refused = Phrase("{refused}: {explanation}", refused=refused, explanation=shown)
    return LoginRefusedError(Phrase("{problem}; {remedy}", problem=refused, remedy=remedy))


def _grant(answer: dict[str, Any]) -> Grant:
    if not answer.get("refresh_token"):
        raise AuthlibBaseError(Phrase("no refresh token was granted"))
    expires_at = time.time() + float(answer.get("expires_in", 0))
    return answer["refresh_token"], answer["access_token"], expires_at


def _device_flow(session: Any, url: str, tell: Callable[[str], None]) -> Any:
    request = {"client_id": session.client_id, "scope": session.scope}
    device = session.post(url, data=request, withhold_token=True).json()
    if "error" in device:
        raise AuthlibBaseError(device["error"], device.get("error_description"))
    tell(
        Phrase(
            "Open {link} and enter the code {code}\n"
            "If your organization blocks that, press Ctrl-C and try again with --browser.",
            link=device["verification_uri"],
            code=device["user_code"],
        )
    )
    interval = float(device.get("interval", POLL_SECONDS))
    deadline = time.monotonic() + float(device.get("expires_in", SIGN_IN_SECONDS))
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            return session.fetch_token(grant_type=DEVICE_GRANT, device_code=device["device_code"])
        except AuthlibBaseError as error:
            if error.error == "slow_down":
                interval += POLL_SECONDS
            elif error.error != "authorization_pending":
                raise
    raise AuthlibBaseError(Phrase("the code expired"))


def _loopback_flow(
    session: Any, url: str, tell: Callable[[str], None], own_name: str, extras: dict[str, str]
) -> Any:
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
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            page = Phrase("You can close this page and return to imapspam.")
            self.wfile.write(translated(page).encode())

        def log_message(self, format: str, *args: Any) -> None:
            """Logs nothing, because the request line holds the authorization code."""

    with HTTPServer(("127.0.0.1", 0), Redirect) as server:
        server.timeout = 1
        session.redirect_uri = f"http://{own_name}:{server.server_port}/"
        link, _ = session.create_authorization_url(
            url, state=state, code_verifier=verifier, **extras
        )
        tell(Phrase("Open this address in a browser on this machine: {link}", link=link))
        webbrowser.open(link)
        deadline = time.monotonic() + SIGN_IN_SECONDS
        while not answer and time.monotonic() < deadline:
            server.handle_request()
    if "code" not in answer:
        code = answer.get("error", Phrase("nobody signed in"))
        raise AuthlibBaseError(code, answer.get("error_description"))
    return session.fetch_token(
        grant_type="authorization_code", code=answer["code"], code_verifier=verifier
    )
