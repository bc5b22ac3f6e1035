"""`phenoloop users`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from phenotype_services.cli.common import Invocation, invocation, shared_options, table

if TYPE_CHECKING:
    from phenotype_lib.accounts.users import Account

ROLE = "viewer, curator, approver or admin."
PATIENT_LEVEL = "May score single patients and see exact counts."


@click.group("users")
@shared_options
def command() -> None:
    """Manage who may sign in to the service."""


@command.command("list")
@invocation
def list_users(call: Invocation) -> None:
    """List all accounts."""
    from phenotype_lib.accounts.users import list_accounts

    found = list_accounts(call.workspace)
    call.emit(
        {"users": [asdict(account) for account in found]},
        _table(found) if found else "No accounts yet. Add one with `phenoloop users add NAME`.",
    )


@command.command()
@click.argument("name")
@click.option("--role", help=ROLE, default="viewer", show_default=True)
@click.option("--patient-level", is_flag=True, help=PATIENT_LEVEL)
@click.option("--sso", is_flag=True, help="Signs in at the identity provider, as NAME.")
@click.option("--no-password", is_flag=True, help="Uses API tokens or one-time links only.")
@invocation
def add(call: Invocation, name: str, no_password: bool, **standing: Any) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    from phenotype_lib.accounts.users import add_account

    password = None if no_password or standing["sso"] else _ask_password()
    account = add_account(call.workspace, name, password=password, user=call.user, **standing)
    call.emit(asdict(account), _table([account]))


@command.command("set")
@click.argument("name")
@click.option("--role", help=ROLE)
@click.option("--patient-level/--no-patient-level", default=None, help=PATIENT_LEVEL)
@click.option("--enable/--disable", "enabled", default=None, help="Disabling revokes all tokens.")
@click.option(
    "--sso/--no-sso",
    default=None,
    help="How it signs in. Either forgets its password and its identity at the provider.",
)
@invocation
def change(call: Invocation, name: str, **changes: Any) -> None:
    """Change an account's role, permission or way of signing in, or disable it."""
    from phenotype_lib.accounts.users import change_account

    account = change_account(call.workspace, name, user=call.user, **changes)
    call.emit(asdict(account), _table([account]))


@command.command()
@click.argument("name")
@invocation
def password(call: Invocation, name: str) -> None:
    """Set a new password, and sign the account out of every browser."""
    from phenotype_lib.accounts.users import get_account, set_password

    name = get_account(call.workspace, name).name
    set_password(call.workspace, name, password=_ask_password(), user=call.user)
    call.emit({"name": name}, f"{name} has a new password.")


@command.command()
@click.argument("name")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, help="As given to `serve`.")
@invocation
def link(call: Invocation, name: str, port: int) -> None:
    """Print a sign-in link that works once, within 30 minutes."""
    from phenotype_lib.accounts.credentials import create_link
    from phenotype_services.web.site import site_of

    site = site_of(call.workspace, host="127.0.0.1", port=port)
    url = site.link(create_link(call.workspace, name, user=call.user))
    call.emit({"link": url}, url)


def _ask_password() -> str:
    """Never an option, which the process list and the shell's history would show."""
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")


def _table(accounts: "list[Account]") -> str:
    rows = [(a.name, a.role, _yes(a.patient_level), _yes(a.sso), _yes(a.enabled)) for a in accounts]
    return table(["name", "role", "patient-level", "single sign-on", "enabled"], rows)


def _yes(value: bool) -> str:
    return "yes" if value else "no"
