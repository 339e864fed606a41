"""A local OAuth2 service with the device-code and authorization-code flows."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit
from urllib.request import ProxyHandler, build_opener

from tests.support.dovecot import PASSWORD


class TokenServer:
    """Every access token is the one that Dovecot accepts. Refresh tokens work once."""

    def __init__(self):
        self.refreshes, self.polls, self.expires_in, self.challenge = 0, 0, 0, None
        self.padding, self.refusal, self.link = "", None, None
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                form = dict(
                    parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())
                )
                answer = service.answer(self.path, form)
                self.send_response(400 if "error" in answer else 200)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            def log_message(self, *arguments):
                pass

        self.http = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.http.shutdown()
        self.http.server_close()

    def browse(self, link):
        """Stands in for the browser of a user who grants access."""
        query = dict(parse_qsl(urlsplit(link).query))
        self.link, self.challenge = link, query["code_challenge"]
        redirect = f"{query['redirect_uri']}?code=granted&state={query['state']}"
        opener = build_opener(ProxyHandler({}))
        threading.Thread(target=lambda: opener.open(redirect).close()).start()

    def answer(self, path, form):
        if form.get("client_id") != "my-client":
            return {"error": "invalid_client"}
        if path in ("/sign-in", "/devicecode"):
            if self.refusal:
                return {"error": "invalid_grant", "error_description": self.refusal}
            return {
                "device_code": "device",
                "user_code": "ABCD",
                "verification_uri": self.url,
                "interval": 0.01,
            }
        if form["grant_type"] == "refresh_token":
            valid = form["refresh_token"] == f"refresh-{self.refreshes}{self.padding}"
            self.refreshes += valid
        elif form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(
                hashlib.sha256(form["code_verifier"].encode()).digest()
            )
            valid = (form["code"], proof.decode().rstrip("=")) == ("granted", self.challenge)
        else:
            self.polls += 1
            if self.polls < 3:
                return {"error": "authorization_pending"}
            valid = form["device_code"] == "device"
        tokens = {
            "access_token": PASSWORD,
            "refresh_token": f"refresh-{self.refreshes}{self.padding}",
            "token_type": "Bearer",
        }
        return {**tokens, "expires_in": self.expires_in} if valid else {"error": "invalid_grant"}
