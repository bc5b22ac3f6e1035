"""The outermost layer: protective headers, the access log, metrics, and faults kept private."""

import logging
import time
from collections.abc import Callable
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phenotype_lib.core.errors import describe
from phenotype_services.web.errors import refusal
from phenotype_services.web.fields import MAX_BODY, MAX_UPLOAD
from phenotype_services.web.site import Site

log = logging.getLogger(__name__)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
TOO_LARGE = (
    f"A request may hold {MAX_BODY // 10**6} MB, or {MAX_UPLOAD // 10**6} MB for an import or "
    "a batch to score. Send it in parts."
)
FOR_GOOD = "private, max-age=31536000, immutable"
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, live_sessions: Callable[[], int], capacity: int) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        by = ["method", "route"]
        self.requests = Counter(
            "phenoloop_requests", "Requests answered.", [*by, "status"], registry=registry
        )
        self.seconds = Histogram(
            "phenoloop_request_seconds", "Time to answer.", by, buckets=BUCKETS, registry=registry
        )
        live = Gauge("phenoloop_live_sessions", "Sessions that hold an actor.", registry=registry)
        live.set_function(live_sessions)
        Gauge("phenoloop_max_sessions", "The cap on live sessions.", registry=registry).set(
            capacity
        )


class Observer:
    def __init__(self, app: ASGIApp, site: Site, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics
        strict = {"Strict-Transport-Security": "max-age=31536000"}
        self.headers = HEADERS | strict if site.secure and site.public else HEADERS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        status, started = 0, time.perf_counter()
        is_asset = scope["path"].startswith("/static/")

        async def send_protected(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                caching = {"Cache-Control": FOR_GOOD if is_asset and status == 200 else "no-store"}
                MutableHeaders(scope=message).update(self.headers | caching)
            await send(message)

        async def send_explained(message: Message) -> None:
            """Starlette's own refusal of a large body is plain text, and names no limit."""
            if message.get("status") == 413:
                await refusal(413, TOO_LARGE)(scope, receive, send_protected)
            elif status != 413:
                await send_protected(message)

        try:
            await self.app(scope, receive, send_explained)
        except Exception as error:
            log.error(describe(error))
            if not status:
                await refusal(500, describe(error))(scope, receive, send_protected)
        if not is_asset:
            self._record(scope, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Names the route's pattern only: the path, the query and the body are the caller's."""
        route = getattr(scope.get("route"), "path_format", "-")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "-"
        account = scope.get("state", {}).get("account")
        self.metrics.requests.labels(method, route, status).inc()
        self.metrics.seconds.labels(method, route).observe(seconds)
        if route != "/healthz":
            user = account.name if account else "-"
            log.info("%s %s %s %d %.0f ms", user, method, route, status, seconds * 1000)
