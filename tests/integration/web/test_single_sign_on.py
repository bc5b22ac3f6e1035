"""OpenID Connect, against a provider that runs on loopback."""

import contextlib

import pytest

from phenotype_lib.accounts import users
from phenotype_lib.workspace import Workspace
from tests.support.identity import identity_provider, new_key, use_provider
from tests.support.servers import free_port
from tests.support.service import serving

UNVOUCHED = {"sub": "1", "email": "ada@x.invalid"}
ADA = UNVOUCHED | {"email_verified": True}


@pytest.fixture(scope="module")
def provider():
    with identity_provider() as started:
        yield started


@pytest.fixture
def start(provider, tmp_path, monkeypatch):
    def service_with(issuer=provider.url, **settings):
        use_provider(monkeypatch, issuer, **settings)
        return stack.enter_context(serving(Workspace(tmp_path)))

    with contextlib.ExitStack() as stack:
        yield service_with


def signed_in_as(service, provider, claims):
    client, provider.claims = service.client(follow_redirects=True), claims
    assert client.get("/sign-in/sso").status_code in (200, 401, 403)
    return client.get("/api/v1/me").json().get("name")


def test_an_identity_claims_the_account_made_for_it_and_keeps_it(start, provider):
    service = start()
    users.add_account(service.workspace, "Ada@x.invalid", role="approver", sso=True, user="owner")
    assert signed_in_as(service, provider, ADA) == "Ada@x.invalid"
    assert signed_in_as(service, provider, ADA | {"email": "new@x.invalid"}) == "Ada@x.invalid"
    assert signed_in_as(service, provider, ADA | {"sub": "2"}) is None  # a reassigned address
    users.change_account(service.workspace, ADA["email"], enabled=False, user="owner")
    assert signed_in_as(service, provider, ADA) is None


def test_strangers_get_in_only_with_a_default_role_and_never_to_a_local_account(start, provider):
    assert signed_in_as(start(), provider, ADA) is None
    service = start(oidc_role="viewer")
    users.add_account(service.workspace, "root@x.invalid", role="admin", user="owner")
    assert signed_in_as(service, provider, ADA | {"sub": "2", "email": "root@x.invalid"}) is None
    assert signed_in_as(service, provider, ADA | {"email_verified": False}) is None
    assert signed_in_as(service, provider, ADA) == ADA["email"]
    made = users.get_account(service.workspace, ADA["email"])
    assert (made.role, made.patient_level) == ("viewer", False)


def test_a_bad_id_token_or_a_refusal_signs_nobody_in(start, provider, monkeypatch):
    service = start(oidc_role="viewer")
    assert signed_in_as(service, provider, ADA)
    for fault in ({"exp": 1}, {"aud": "other"}, {"iss": "http://localhost"}, {"nonce": "old"}):
        assert signed_in_as(service, provider, ADA | fault) is None, fault
    assert signed_in_as(service, provider, None) is None
    assert signed_in_as(start(oidc_client_secret="wrong"), provider, ADA) is None
    monkeypatch.setattr(provider, "signing_key", new_key())
    assert signed_in_as(service, provider, ADA) is None


def test_a_callback_works_once_and_only_in_the_browser_that_began_it(start, provider):
    service, provider.claims = start(oidc_role="viewer"), ADA
    mine, other = service.client(), service.client()
    callback = mine.get(mine.get("/sign-in/sso").headers["location"]).headers["location"]
    assert [client.get(callback).status_code for client in (other, mine, mine)] == [401, 303, 401]


def test_a_provider_that_is_down_leaves_the_sign_in_form(start):
    page = start(f"http://127.0.0.1:{free_port()}").client().get("/sign-in/sso")
    assert page.status_code == 401
    assert "did not finish" in page.text
    assert 'name="password"' in page.text


@pytest.mark.parametrize(
    ("token", "userinfo", "admitted"),
    [
        ({}, {}, False),
        ({"xms_edov": False}, {}, False),
        ({"xms_edov": "0"}, {}, False),
        ({"xms_edov": False, "email_verified": True}, {}, False),
        ({"email_verified": "false"}, ADA, False),
        ({}, ADA | {"sub": "2"}, False),
        ({}, ADA | {"email": "eve@x.invalid"}, False),
        ({}, UNVOUCHED, False),
        ({}, ADA, True),
        ({"xms_edov": True}, {}, True),
        ({"email_verified": "true"}, {}, True),
    ],
)
def test_only_an_address_that_is_vouched_for_claims_an_account(
    start, provider, monkeypatch, token, userinfo, admitted
):
    service = start()
    monkeypatch.setattr(provider, "userinfo", userinfo)
    users.add_account(service.workspace, ADA["email"], role="approver", sso=True, user="owner")
    assert bool(signed_in_as(service, provider, UNVOUCHED | token)) == admitted
    assert bool(signed_in_as(service, provider, ADA | {"sub": "3"})) != admitted  # still unclaimed


def test_the_owner_can_free_an_account_for_another_identity(start, provider):
    service = start(oidc_role="viewer")
    assert signed_in_as(service, provider, ADA)
    assert signed_in_as(service, provider, UNVOUCHED)  # once bound, only the subject counts
    users.change_account(service.workspace, ADA["email"], sso=True, user="owner")
    assert signed_in_as(service, provider, ADA | {"sub": "2"}) == ADA["email"]
    assert signed_in_as(service, provider, ADA) is None
