"""The service on PostgreSQL behind infra/nginx.conf, with a certified provider for sign-on."""

import contextlib
import json
import re
import ssl
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import pytest
from limits import RateLimitItemPerMinute

from phenotype_lib.accounts import users
from phenotype_lib.core import privacy
from phenotype_lib.workspace import Workspace, audit
from phenotype_services.web import throttle
from phenotype_services.web.fields import MAX_BODY, MAX_UPLOAD
from tests.support.postgres import create_database
from tests.support.servers import free_port, issue_certificate, npm_package, program, running
from tests.support.service import Service, entry_path, ok, refusal, serving, stock

ROOT = Path(__file__).parents[3]
# On loopback, but not among the names that the service always answers to.
SITE, PROVIDER = "127.0.0.4", "127.0.0.5"
PASSWORD = "correct horse battery"
CLIENT = {"client_id": "phenoloop", "client_secret": "a~secret+with/signs=and%41"}
ACCOUNTS = {
    "ada": {"email": "ada@x.invalid", "email_verified": True},
    "grace": {"preferred_username": "hopper"},
    "eve": {"email": "bob@x.invalid", "email_verified": False},
}


@contextlib.contextmanager
def nginx(folder, port, upstream):
    """The shipped file, with the addresses and paths that a site would change."""
    text = (ROOT / "infra" / "nginx.conf").read_text()
    for shipped, own in {
        "127.0.0.1:8000": upstream.removeprefix("http://"),
        "listen 443": f"listen {SITE}:{port}",
        "/etc/phenoloop/web": f"{folder}/tls",
        "/var/log/nginx": str(folder),
    }.items():
        assert shipped in text
        text = text.replace(shipped, own)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/temporary;" for kind in kinds)
    main = f"daemon off; pid {folder}/pid; events {{}} http {{ {temporary}\n{text} }}"
    (folder / "nginx.conf").write_text(main)
    command = [program("nginx", "/usr/sbin"), "-e", "stderr", "-c", folder / "nginx.conf"]
    with running(command, port=port, host=SITE):
        (folder / "temporary").chmod(0)  # so a request that nginx would put on disk fails
        yield
    (folder / "temporary").chmod(0o700)


@contextlib.contextmanager
def certified_provider(folder, site):
    npm_package("oidc-provider")
    issuer = f"https://{PROVIDER}:{(port := free_port())}"
    client = CLIENT | {"redirect_uris": [f"{site}/sign-in/sso/callback"]}
    files = {"cert": f"{folder}/tls.crt", "key": f"{folder}/tls.key"}
    options = json.dumps({"issuer": issuer, "client": client, "accounts": ACCOUNTS} | files)
    command = [program("node"), ROOT / "tests" / "support" / "provider.js", options]
    with running(command, port=port, host=PROVIDER):
        yield issuer


@dataclass
class Site:
    service: Service
    folder: Path

    def client(self, name=None, address="127.0.0.2", **options):
        trust = ssl.create_default_context(cafile=self.folder / "ca.crt")
        transport = httpx.HTTPTransport(verify=trust, local_address=address)
        return self.service.client(name, transport=transport, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres_server):
    folder = issue_certificate(tmp_path_factory.mktemp("nginx"), SITE, PROVIDER)
    url = f"https://{SITE}:{(port := free_port())}"
    with contextlib.ExitStack() as stack:
        settings = {
            "PHENOLOOP_DATABASE_URL": create_database(postgres_server),
            "PHENOLOOP_PUBLIC_URL": url,
            "PHENOLOOP_OIDC_ISSUER": stack.enter_context(certified_provider(folder, url)),
            "PHENOLOOP_OIDC_CLIENT_ID": CLIENT["client_id"],
            "PHENOLOOP_OIDC_CLIENT_SECRET": CLIENT["client_secret"],
            "SSL_CERT_FILE": str(folder / "ca.crt"),
            "no_proxy": PROVIDER,
        }
        stack.enter_context(privacy.environment(settings))
        workspace = stock(Workspace(folder / "workspace"))
        users.set_password(workspace, "carl", password=PASSWORD, user="owner")
        service = stack.enter_context(serving(workspace))
        stack.enter_context(nginx(folder, port, service.url))
        service.url = url
        yield Site(service, folder)


def sign_in(client, name="carl", password=PASSWORD, **headers):
    return client.post("/sign-in", json={"name": name, "password": password}, headers=headers)


def test_a_link_sets_a_cookie_for_https_alone_and_reaches_no_log(site):
    client, link = site.client(), site.service.link("vera")
    answer = client.get(link)
    assert answer.next_request.url == f"{site.service.url}/"
    name, *flags = answer.headers["set-cookie"].split("; ")
    assert name.startswith("__Host-phenoloop=")
    assert set(flags) == {"HttpOnly", "Path=/", "SameSite=lax", "Secure"}
    assert answer.headers["strict-transport-security"]
    assert ok(client.get("/api/v1/me"))["name"] == "vera"
    logged = "".join(path.read_text() for path in site.folder.glob("*.log"))
    assert "GET 303" in logged
    assert link.partition("=")[2] not in logged


def test_changes_need_the_public_origin_and_every_request_the_public_name(site):
    client = site.client()
    assert "other sites" in refusal(sign_in(client, Origin=f"https://{SITE}"), 403)
    ok(sign_in(client, Origin=site.service.url))
    assert "host name" in refusal(client.get("/api/v1/me", headers={"Host": "x.invalid"}), 400)
    assert "X-CSRF-Token" in refusal(client.post("/sign-out"), 403)
    token = ok(client.get("/api/v1/me"))["csrf_token"]
    ok(client.post("/sign-out", headers={"X-CSRF-Token": token, "Origin": site.service.url}))
    assert not client.cookies


def test_wrong_passwords_count_against_the_callers_own_address(site, monkeypatch):
    monkeypatch.setattr(throttle, "PER_ADDRESS", RateLimitItemPerMinute(2, 15))
    guesser = site.client(address="127.0.0.3")
    tries = [sign_in(guesser, f"user{n}", **{"X-Forwarded-For": f"127.0.1.{n}"}) for n in range(3)]
    assert [answer.status_code for answer in tries] == [401, 401, 429]
    ok(sign_in(site.client()))
    failures = audit.entries(site.service.workspace, action="sign-in.fail", limit=2)
    assert [entry["detail"]["address"] for entry in failures] == ["127.0.0.3"] * 2


def test_a_name_with_a_slash_arrives_whole(site):
    client, concepts = site.client("carl"), "concept,code\nHIV/AIDS,ICD9CM:042\n"
    ok(client.post("/api/v1/library", params={"filename": "concepts.csv"}, content=concepts))
    assert ok(client.get(entry_path("HIV/AIDS@draft")))["name"] == "HIV/AIDS"


def test_the_services_own_size_limits_hold_and_no_body_goes_to_disk(site):
    client = site.client("cleo")
    events = [{"date": "2012-01-01", "system": "ICD9CM", "code": "300.00"}] * 10
    patients = [
        {"patient_id": f"p{n}", "index_date": "2012-06-01", "events": events} for n in range(4000)
    ]
    batch = {"model": "psych@1", "patients": patients, "allow_missing": ["RxNorm"]}
    answer = client.post("/api/v1/scores", json=batch)
    assert len(answer.request.content) > 1.5 * MAX_BODY  # past nginx's usual limit too
    assert len(ok(answer)["results"]) == 4000
    json_type = {"Content-Type": "application/json"}
    for path, limit in (("/api/v1/scores", MAX_UPLOAD), ("/api/v1/sessions", MAX_BODY)):
        answer = client.post(path, content=b" " * (limit + 1), headers=json_type)
        assert "Send it in parts" in refusal(answer, 413)


def through_the_provider(site, login):
    """Fills in the provider's forms, and returns the browser and the page that it ends on."""
    browser = site.client(follow_redirects=True)
    page = browser.get("/sign-in/sso")
    for prompt in ("login", "consent"):
        assert page.url.host == PROVIDER, page.text
        action = re.search(r'<form [^>]*action="([^"]+)"', page.text)[1]
        fields = {"prompt": prompt, "login": login, "password": "any"}
        page = browser.post(page.url.join(action), data=fields)
    return browser, page


def test_the_provider_signs_in_an_address_that_it_vouches_for_and_no_other(site):
    for name in ("ada@x.invalid", "bob@x.invalid"):
        users.add_account(site.service.workspace, name, role="approver", sso=True, user="owner")
    browser, page = through_the_provider(site, "ada")
    assert (page.status_code, page.url) == (200, f"{site.service.url}/"), page.text
    assert ok(browser.get("/api/v1/me"))["name"] == "ada@x.invalid"

    browser, page = through_the_provider(site, "eve")
    assert "did not vouch" in page.text
    refusal(browser.get("/api/v1/me"), 401)


def test_the_name_may_come_from_another_claim(site, monkeypatch):
    state = site.service.app.state
    by_user_name = replace(state.provider, name_claim="preferred_username")
    monkeypatch.setitem(state._state, "provider", by_user_name)
    users.add_account(site.service.workspace, "hopper", role="viewer", sso=True, user="owner")
    browser, page = through_the_provider(site, "grace")
    assert page.status_code == 200, page.text
    assert ok(browser.get("/api/v1/me"))["name"] == "hopper"


def test_cancelling_at_the_provider_returns_to_the_form(site):
    browser = site.client(follow_redirects=True)
    page = browser.get("/sign-in/sso")
    assert page.url.host == PROVIDER, page.text
    page = browser.get(f"{page.url}/abort")
    assert (page.status_code, page.url.host) == (401, SITE)
    assert "did not finish" in page.text
