"""The address at which browsers reach the service, and the cookies that follow from it."""

from dataclasses import dataclass
from typing import Literal, TypedDict
from urllib.parse import urlsplit

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.workspace import Workspace

LOOPBACK = ("127.0.0.1", "localhost", "::1")


class CookieFlags(TypedDict):
    httponly: bool
    secure: bool
    samesite: Literal["lax"]


@dataclass(frozen=True)
class Site:
    origin: str
    public: bool
    """Others reach it under `public_url`; else only this machine does."""

    @property
    def secure(self) -> bool:
        return self.origin.startswith("https:")

    @property
    def cookie(self) -> str:
        """Cookies ignore ports, so two services on one machine need a name each."""
        name = f"phenoloop-{urlsplit(self.origin).port}" if not self.public else "phenoloop"
        return f"__Host-{name}" if self.secure else name

    @property
    def cookie_flags(self) -> CookieFlags:
        return {"httponly": True, "secure": self.secure, "samesite": "lax"}

    def answers_to(self, host: str) -> bool:
        """Whether a Host header names this service, and not a page that rebinds its own name."""
        name = host.lower() if host.endswith("]") else host.lower().rsplit(":", 1)[0]
        return name.strip("[]") in (*LOOPBACK, urlsplit(self.origin).hostname)

    def is_own_origin(self, origin: str, host: str) -> bool:
        return origin in (self.origin, f"http://{host}", f"https://{host}")

    def link(self, secret: str) -> str:
        return f"{self.origin}/sign-in/link?token={secret}"


def site_of(workspace: Workspace, *, host: str, port: int, tls: bool = False) -> Site:
    if url := workspace.settings["public_url"]:
        return Site(_origin(url), public=True)
    if host not in LOOPBACK:
        raise PhenoloopError(
            f"To listen on {host}, set public_url to the https:// address that users will open, "
            "and serve it through a TLS proxy or with --tls-cert and --tls-key."
        )
    name = f"[{host}]" if ":" in host else host
    return Site(f"{'https' if tls else 'http'}://{name}:{port}", public=False)


def require_https(setting: str, url: str) -> None:
    parts = urlsplit(url)
    on_loopback = parts.scheme == "http" and parts.hostname in LOOPBACK
    if not on_loopback and (parts.scheme != "https" or not parts.hostname):
        raise PhenoloopError(
            f"The setting {setting} must start with https://, or sign-ins would cross the "
            f"network in the clear. It is {url!r}."
        )


def _origin(url: str) -> str:
    require_https("public_url", url)
    parts = urlsplit(url.lower())
    if parts.path.strip("/") or parts.query or parts.username:
        raise PhenoloopError("The setting public_url takes a host and a port only, with no path.")
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443")
