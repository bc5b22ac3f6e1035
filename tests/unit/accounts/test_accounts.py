"""Accounts and tokens, through their commands."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy.exc import DBAPIError

from phenotype_lib.accounts import credentials, users
from phenotype_lib.workspace.schema.accounts import accounts
from phenotype_lib.workspace.schema.core import audit

PASSWORD = "correct horse stäple"


def stored_bytes(workspace):
    return b"".join(file.read_bytes() for file in (workspace.root / "db").iterdir())


def test_a_password_is_stored_as_argon2id_and_matches_however_its_accents_are_composed(
    cli, workspace
):
    cli.json("users add Ada --role curator", input=f"{PASSWORD}\n")
    with workspace.db.connect() as db:
        assert db.execute(accounts.select()).one().password_hash.startswith("$argon2id$")
    assert (
        users.check_password(workspace, "ADA", password="correct horse sta\u0308ple").name == "Ada"
    )
    assert users.check_password(workspace, "Ada", password=PASSWORD + "!") is None
    assert b"correct horse" not in stored_bytes(workspace)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("users add bob", "12 to 1,000 characters"),
        ("users add ADA --no-password", "already an account"),
        ("users add bob --no-password --role boss", "viewer, curator, approver, admin"),
        ("users set ada", "Say what to change"),
        ("users set bob --role admin", "no account 'bob'"),
        ("tokens create ada --days 0", "from 1 to 3,650 days"),
        ("tokens revoke abc", "No token in use"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cli, line, cause):
    before = [cli.json("users add ada --no-password")]
    assert cause in cli.error(line)
    assert cli.json("users list")["users"] == before
    assert cli.json("tokens list")["tokens"] == []


def test_a_token_works_until_it_is_revoked_and_is_never_stored(cli, workspace):
    cli.json("users add ada --no-password")
    made = cli.json("tokens create ada --label scripts")
    assert credentials.holder(workspace, "token", made["token"]).name == "ada"
    assert credentials.holder(workspace, "browser", made["token"]) is None
    assert made["token"].encode() not in stored_bytes(workspace)
    cli.json("tokens revoke", made["id"])
    assert credentials.holder(workspace, "token", made["token"]) is None


def test_enabling_an_account_again_does_not_bring_its_tokens_back(cli, workspace):
    cli.json("users add ada --no-password")
    token = cli.json("tokens create ada")["token"]
    cli.json("users set ada --disable")
    assert "disabled" in cli.error("tokens create ada")
    cli.json("users set ada --enable")
    assert credentials.holder(workspace, "token", token) is None


def test_a_link_admits_one_of_many_callers_and_none_once_expired(any_workspace, monkeypatch):
    workspace = any_workspace
    users.add_account(workspace, "ada", role="viewer", user="owner")
    link = credentials.create_link(workspace, "ada", user="owner")
    with ThreadPoolExecutor(8) as pool:
        names = pool.map(lambda _: credentials.use_up(workspace, "link", link), range(8))
    assert list(filter(None, names)) == ["ada"]
    monkeypatch.setattr(credentials, "LINK_LIFE", timedelta(seconds=-1))
    expired = credentials.create_link(workspace, "ada", user="owner")
    assert credentials.use_up(workspace, "link", expired) is None


def test_the_audit_trail_pages_backwards_and_refuses_changes(cli, workspace):
    cli.json("users add ada --no-password")
    cli.json("users set ada --patient-level")
    cli.json("tokens create ada")
    newest = cli.json("audit --limit 2")["entries"]
    assert [entry["action"] for entry in newest] == ["token.create", "user.change"]
    assert newest[1]["detail"] == {"patient_level": True}
    [oldest] = cli.json("audit --before", newest[1]["id"])["entries"]
    assert oldest["action"] == "user.add"
    for change in (audit.delete(), audit.update().values(user="nobody")):
        with pytest.raises(DBAPIError), workspace.db.begin() as db:
            db.execute(change)
    assert cli.json("audit")["entries"] == [*newest, oldest]
