"""An OpenID Connect provider on loopback, which checks the client's secret and its PKCE verifier."""

import hashlib
import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "memoryhub", "a-secret-for-tests"


class Provider:
    """Signs in whoever `identity` describes. `forged` overrides claims of the ID token."""

    def __init__(self):
        self.identity, self.forged, self.codes = {}, {}, {}
        self.key = rsa.generate_private_key(65537, 2048)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def documents(self):
        endpoints = {
            f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")
        }
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return {
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                "jwks_uri": f"{self.url}/keys",
                **endpoints,
            },
            "/keys": {"keys": [{**public, "kid": "one", "alg": "RS256"}]},
            "/userinfo": self.identity,
        }

    def tokens(self, given):
        asked = self.codes.pop(given.get("code"), None)
        proof = urlsafe_b64encode(hashlib.sha256(given.get("code_verifier", "").encode()).digest()).rstrip(
            b"="
        )
        if not asked or asked["code_challenge"] != proof.decode() or given["client_secret"] != CLIENT_SECRET:
            return None
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60, **self.identity}
        claims |= {"nonce": asked["nonce"]} if "nonce" in asked else {}
        token = jwt.encode(claims | self.forged, self.key, "RS256", {"kid": "one"})
        return {"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server.provider, urlsplit(self.path)
        if url.path != "/authorization":
            return self.answer(provider.documents().get(url.path))
        asked, code = dict(parse_qsl(url.query)), secrets.token_hex()
        provider.codes[code] = asked
        self.send_response(302)
        self.send_header(
            "Location", f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
        )
        return self.end_headers()

    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.answer(self.server.provider.tokens(given))

    def answer(self, document):
        self.send_response(200 if document else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document or {"error": "invalid_request"}).encode())

    def log_message(self, *args):
        pass
