"""Every route against every role. The table is written out, apart from the code that it checks."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from phenotype_services.web.pages import ASSETS, STATIC
from tests.support.service import STAFF, ok

TABLE = """
    open           GET /healthz, GET /sign-in, POST /sign-in, GET /sign-in/link, GET /sign-in/sso
    open           GET /sign-in/sso/callback
    viewer         GET /, GET /curate/_, GET /elicit/_, GET /review, GET /review/_, GET /library
    viewer         GET /library/_, GET /runs, GET /account, GET /admin, GET /docs
    viewer         GET /metrics, GET /openapi.json, GET me, GET me/tokens, DELETE me/tokens/_
    viewer         GET cohorts, GET cohorts/_, GET datasets, GET datasets/_, GET runs
    viewer         GET library, GET library/_, GET library/_/card, GET library/_/diff
    viewer         GET library/_/impact, GET library/_/diagnostics, GET library/_/drift
    viewer         GET library/_/preview, GET library/_/export, GET vocabulary/search
    viewer         GET vocabulary/names
    viewer         GET /tables, GET cohorts/_/table1, GET cohorts/_/incidence
    curator        GET sessions, POST sessions, GET sessions/_, GET sessions/_/decisions
    curator        POST sessions/_/decisions, GET sessions/_/search, GET sessions/_/seeds
    curator        GET sessions/_/tree
    curator        POST sessions/_/drafts, POST cohorts/_/models, POST library, PATCH library/_
    curator        DELETE library/_, POST library/_/submit, POST library/_/comments
    curator        POST previews, GET definitions/_, POST definitions, POST definition-checks
    curator        POST definition-files
    viewer         GET /editor, GET /editor/_
    approver       POST library/_/approve, POST library/_/send-back, POST library/_/deprecate
    approver       POST library/_/release
    admin          GET users, POST users, PATCH users/_, GET audit
    patient-level  POST scores, POST cohorts/_/explanations, POST cohorts/_/predictions
    patient-level  POST library/_/chart-plan, GET library/_/chart-reviews, GET chart-reviews/_
    patient-level  POST chart-reviews/_/verdicts, POST chart-reviews/_/take-back
    patient-level+curator  POST library/_/chart-reviews, POST chart-reviews/_/finish
    patient-level+curator  POST library/_/validations
    viewer         GET /charts/_, GET /compare, GET /builds/_, GET /data, GET datasets/_/overview
    viewer         GET review-queue, GET datasets/_/months
    curator        GET datasets/_/codes
    curator        GET builds, POST builds, GET builds/_, DELETE builds/_, POST library/_/rename
    browser        PUT me/password, POST me/tokens, POST /sign-out
"""
ADMITTED = {
    "viewer": set(STAFF),
    "curator": {"carl", "cleo", "anna", "adam"},
    "approver": {"anna", "adam"},
    "admin": {"adam"},
    "patient-level": {"paul", "cleo"},
    "patient-level+curator": {"cleo"},
    "browser": set(STAFF),
}
NEEDS = {
    (method, path if path.startswith("/") else f"/api/v1/{path}"): line.split()[0]
    for line in TABLE.strip().splitlines()
    for method, path in re.findall(r"([A-Z]+) ([^,\s]+)", line)
}
CLOSED = [route for route, need in NEEDS.items() if need != "open"]


def pattern(path):
    return re.sub(r"\{.*?\}", "_", path)


def test_the_table_has_every_route_and_the_openapi_document_agrees(service):
    served = {
        (method, pattern(route.path))
        for route in iter_route_contexts(service.app.routes)
        for method in route.methods or ()
    }
    assert served == NEEDS.keys()
    for path, operations in ok(service.client("vera").get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            [security] = operation.get("security", [{"token": ["open"]}])
            assert security == {"token": NEEDS[method.upper(), pattern(path)].split("+")}
            assert operation["description"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer pl_unknown"}])
def test_without_credentials_only_signing_in_and_the_probe_answer(service, headers):
    client = service.client(headers=headers)
    assets = [f"{ASSETS}/{file.relative_to(STATIC)}" for file in STATIC.rglob("*.*")]
    requests = [*CLOSED, ("GET", "/nowhere"), *(("GET", path) for path in assets)]
    answered = {
        path for method, path in requests if client.request(method, path).status_code != 401
    }
    public = ("base.css", "icon.svg", "sign-in.css", "sign-in.js")
    assert answered == {f"{ASSETS}/public/{name}" for name in public}
    assert client.get("/healthz").status_code == client.get("/sign-in").status_code == 200


@pytest.mark.parametrize("name", STAFF)
@pytest.mark.parametrize("way", ["token", "cookie"])
def test_each_route_admits_exactly_the_roles_in_the_table(service, name, way):
    client = service.browser(name) if way == "cookie" else service.client(name)
    status = {route: client.request(*route, json={}).status_code for route in CLOSED}
    expected = {
        route
        for route in CLOSED
        if name not in ADMITTED[NEEDS[route]] or (NEEDS[route], way) == ("browser", "token")
    }
    assert {route for route in CLOSED if status[route] == 403} == expected
    assert set(status.values()) <= {200, 204, 403, 404, 422}


def test_no_route_changes_anything_for_a_cookie_without_its_csrf_token(service):
    client = service.browser("adam")
    del client.headers["X-CSRF-Token"]
    for method, path in CLOSED:
        if method != "GET":
            assert "X-CSRF-Token" in client.request(method, path, json={}).json()["error"]
