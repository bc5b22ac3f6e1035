"""An OpenID provider on loopback, for the code flow. It can be made to issue a bad ID token."""

import base64
import contextlib
import hashlib
import secrets
import time
from urllib.parse import parse_qsl, urlencode

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from tests.support.service import in_thread, listen

CLIENT_ID, SECRET = "phenoloop", "s3cret"
SETTINGS = {"oidc_client_id": CLIENT_ID, "oidc_client_secret": SECRET}


def new_key():
    return RSAKey.generate_key(2048, {"kid": "only"})


class IdentityProvider:
    def __init__(self, url):
        self.userinfo = {}
        self.url, self.grants = url, {}
        self.signing_key = self.key = new_key()
        self.claims = None
        """Of whoever is signed in there. None: they refuse."""
        self.app = FastAPI(openapi_url=None)
        self.app.get("/.well-known/openid-configuration")(self.configuration)
        self.app.get("/keys")(lambda: KeySet([self.key]).as_dict(private=False))
        self.app.get("/userinfo")(lambda: self.userinfo)
        self.app.get("/authorize")(self.authorize)
        self.app.post("/token")(self.token)

    def configuration(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def authorize(self, request: Request):
        asked, code = dict(request.query_params), secrets.token_hex()
        self.grants[code] = asked
        answer = {"code": code} if self.claims else {"error": "access_denied"}
        query = urlencode(answer | {"state": asked["state"]})
        return RedirectResponse(f"{asked['redirect_uri']}?{query}")

    async def token(self, request: Request):
        form = dict(parse_qsl((await request.body()).decode()))
        asked = self.grants.pop(form["code"])
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        basic = base64.b64encode(f"{CLIENT_ID}:{SECRET}".encode()).decode()
        if (
            request.headers.get("authorization") != f"Basic {basic}"
            or form["redirect_uri"] != asked["redirect_uri"]
            or base64.urlsafe_b64encode(digest).decode().rstrip("=") != asked["code_challenge"]
        ):
            raise HTTPException(400)
        now = int(time.time())
        usual = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        claims = usual | {"nonce": asked["nonce"]} | self.claims
        signed = jwt.encode({"alg": "RS256", "kid": "only"}, claims, self.signing_key)
        return {"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": signed}


@contextlib.contextmanager
def identity_provider():
    """At `localhost`, which a browser takes for another site than the service's 127.0.0.1."""
    with listen("127.0.0.1", 0) as listener:
        provider = IdentityProvider(f"http://localhost:{listener.getsockname()[1]}")
        with in_thread(provider.app, listener):
            yield provider


def use_provider(monkeypatch, issuer, **settings):
    for key, value in (SETTINGS | {"oidc_issuer": issuer} | settings).items():
        monkeypatch.setenv(f"PHENOLOOP_{key.upper()}", value)
