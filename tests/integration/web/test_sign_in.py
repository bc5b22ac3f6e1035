"""Passwords, links, cookies, and what every answer carries."""

import logging

import pytest

from phenotype_lib.accounts import users
from phenotype_lib.workspace import Workspace, audit
from phenotype_services.web.fields import MAX_BODY, MAX_UPLOAD
from tests.support.service import add_staff, ok, refusal, serving

PASSWORD = "a few plain words"
ME, TOKENS = "/api/v1/me", "/api/v1/me/tokens"


def with_password(service, name):
    users.add_account(service.workspace, name, role="viewer", password=PASSWORD, user="owner")
    return service.client()


def sign_in(client, name, password=PASSWORD):
    return client.post("/sign-in", json={"name": name, "password": password})


def test_a_password_gives_a_cookie_that_scripts_and_other_sites_cannot_use(service):
    client = with_password(service, "Pia")
    cookie = sign_in(client, "pia").headers["set-cookie"].lower()
    assert "httponly" in cookie
    assert "samesite=lax" in cookie
    assert ok(client.get(ME))["name"] == "Pia"


def test_five_wrong_passwords_lock_that_name_alone_even_against_the_right_one(service):
    client = with_password(service, "tom")
    for _ in range(5):
        refusal(sign_in(client, "tom", "wrong"), 401)
    locked = sign_in(client, "TOM")
    assert "Try again in 15 min" in refusal(locked, 429)
    assert 0 < int(locked.headers["retry-after"]) <= 900
    ok(sign_in(with_password(service, "tim"), "tim"))
    failures = [e for e in audit.entries(service.workspace) if e["action"] == "sign-in.fail"]
    assert [entry["subject"] for entry in failures].count("tom") == 5


def test_an_unknown_name_is_answered_like_a_wrong_password_and_is_not_recorded(service):
    client = with_password(service, "una")
    assert sign_in(client, "una", "wrong").text == sign_in(client, PASSWORD, "una").text
    assert PASSWORD not in str(audit.entries(service.workspace))


def test_a_link_works_once(service):
    link, first, second = service.link("vera"), service.client(), service.client()
    assert first.get(link).headers["location"] == "/"
    assert "has been used" in second.get(link).text
    assert [client.get(ME).status_code for client in (first, second)] == [200, 401]


def test_signing_out_ends_the_cookie_on_the_server(service):
    client = service.browser("vera")
    copy = service.client(cookies=dict(client.cookies))
    ok(copy.get(ME))
    ok(client.post("/sign-out"))
    refusal(copy.get(ME), 401)


def test_a_new_password_needs_the_old_one_and_signs_out_other_browsers(service):
    with_password(service, "nia")
    here, elsewhere = service.browser("nia"), service.browser("nia")
    change = {"current": "wrong", "new": "other plain words"}
    refusal(here.put(f"{ME}/password", json=change), 403)
    ok(here.put(f"{ME}/password", json=change | {"current": PASSWORD}))
    assert [client.get(ME).status_code for client in (here, elsewhere)] == [200, 401]
    ok(sign_in(elsewhere, "nia", change["new"]))


def test_a_cookie_changes_nothing_without_its_own_csrf_token_and_origin(service):
    client, new = service.browser("carl"), {"label": "scripts"}
    anothers = service.browser("anna").headers["X-CSRF-Token"]
    for headers in (
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": anothers},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        refusal(client.post(TOKENS, json=new, headers=headers), 403)
    assert ok(client.get(TOKENS))["tokens"] == []
    ok(client.post(TOKENS, json=new, headers={"Origin": service.url}))


def test_a_token_is_made_in_a_browser_and_revoked_by_its_holder_only(service):
    made = ok(service.browser("paul").post(TOKENS, json={"label": "scripts"}))
    script = service.client(headers={"Authorization": f"Bearer {made['token']}"})
    refusal(service.client("vera").delete(f"{TOKENS}/{made['id']}"), 404)
    ok(script.delete(f"{TOKENS}/{made['id']}"))
    refusal(script.get(ME), 401)


def test_an_admin_changes_others_at_once_but_grants_no_patient_level_data(service):
    admin = service.client("adam")
    ok(admin.post("/api/v1/users", json={"name": "a/b"}))
    client = service.client("a/b")
    ok(admin.patch("/api/v1/users/a%2Fb", json={"role": "approver"}))
    assert ok(client.get(ME))["role"] == "approver"
    refusal(admin.patch("/api/v1/users/a%2Fb", json={"patient_level": True}), 422)
    refusal(admin.post("/api/v1/users", json={"name": "b", "patient_level": True}), 422)
    refusal(admin.patch("/api/v1/users/ADAM", json={"enabled": False}), 403)
    ok(admin.patch("/api/v1/users/a%2Fb", json={"enabled": False}))
    refusal(client.get(ME), 401)


def test_another_host_name_is_refused_except_by_the_probe(service):
    client, other = service.client("vera"), {"Host": "other.invalid"}
    assert "public_url" in refusal(client.get(ME, headers=other), 400)
    assert ok(client.get("/healthz", headers=other)) == {"status": "ok"}


@pytest.mark.parametrize("path", ["/", "/sign-in", ME, "/nowhere", "/healthz"])
def test_every_answer_carries_the_policy_and_is_not_cached(service, path):
    for client in (service.client(), service.client("vera")):
        headers = client.get(path).headers
        assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert headers["cache-control"] == "no-store"
        assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    ("path", "limit"), [("/sign-in", MAX_BODY), ("/api/v1/scores", MAX_UPLOAD)]
)
def test_a_body_past_the_limit_is_refused_with_the_limit(service, path, limit):
    client, as_json = service.client("cleo"), {"Content-Type": "application/json"}
    refusal(client.post(path, content=b"{}".ljust(limit), headers=as_json), 422)
    large = b"{}".ljust(limit + 1)
    for content in (large, iter([large])):  # with a length, and in chunks
        assert "MB" in refusal(client.post(path, content=content, headers=as_json), 413)


def test_logs_metrics_and_errors_name_routes_and_quote_no_input(service, caplog):
    client = service.client("paul")
    with caplog.at_level(logging.INFO, "phenotype_services.web"):
        refusal(client.get("/api/v1/cohorts/MRN123?MRN123"), 404)
        batch = {"model": "m@1", "MRN123": 1, "patients": [{"patient_id": ["MRN123"]}]}
        error = refusal(client.post("/api/v1/scores", json=batch), 422)
        metrics = client.get("/metrics").text
    assert "body.patients.0.patient_id: Input should be a valid string" in error
    assert 'route="/api/v1/cohorts/{cohort}",status="404"} 1.0' in metrics
    assert "phenoloop_live_sessions 0.0" in metrics
    assert "paul GET /api/v1/cohorts/{cohort} 404" in caplog.text
    assert "MRN123" not in error + metrics + caplog.text


def test_behind_a_tls_proxy_the_cookie_is_bound_to_https_and_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("PHENOLOOP_PUBLIC_URL", "https://phenoloop.invalid")
    workspace = Workspace(tmp_path)
    add_staff(workspace)
    with serving(workspace) as service:
        answer = service.client().get(service.link("vera"), headers={"Host": "phenoloop.invalid"})
    assert answer.headers["set-cookie"].startswith("__Host-phenoloop=")
    assert "; Secure" in answer.headers["set-cookie"]
    assert "max-age" in answer.headers["strict-transport-security"]


def test_a_new_password_ends_a_lock_out(service):
    client = with_password(service, "lou")
    assert [sign_in(client, "lou", "wrong").status_code for _ in range(6)][-1] == 429
    users.set_password(service.workspace, "lou", password="some other words", user="owner")
    ok(sign_in(client, "lou", "some other words"))


def test_a_change_of_an_account_that_someone_else_has_changed_is_refused(service):
    admin, path = service.client("adam"), "/api/v1/users/max"
    with_password(service, "max")
    ok(admin.patch(path, json={"role": "curator", "was": {"role": "viewer"}}))
    refusal(admin.patch(path, json={"role": "admin", "was": {"role": "viewer"}}), 409)
    assert users.get_account(service.workspace, "max").role == "curator"


def test_no_account_is_made_that_could_not_be_used_or_changed(service):
    admin = service.client("adam")
    for new in ({"name": ".."}, {"name": " . "}, {"name": "sam", "sso": True}):
        refusal(admin.post("/api/v1/users", json=new), 422)
    users.add_account(service.workspace, "sam", role="viewer", sso=True, user="owner")
    users.change_account(service.workspace, "sam", sso=False, user="owner")
    users.set_password(service.workspace, "sam", password=PASSWORD, user="owner")
    ok(sign_in(service.client(), "sam"))


def test_the_audit_trail_has_sign_outs_and_can_be_filtered(service):
    with_password(service, "o_o")
    with_password(service, "oxo")
    for name in ("o_o", "oxo"):
        ok(service.browser(name).post("/sign-out"))
    found = ok(service.client("adam").get("/api/v1/audit?user=O_O&action=sign"))["entries"]
    assert [entry["action"] for entry in found] == ["sign-out", "sign-in"]
