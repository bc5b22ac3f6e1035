"""`phenoloop tokens`."""

from dataclasses import asdict

import click

from phenotype_services.cli.common import Invocation, invocation, note, shared_options, table


@click.group("tokens")
@shared_options
def command() -> None:
    """Manage the tokens with which programs call the API."""


@command.command()
@click.argument("name")
@click.option("--label", default="API token", help="What it is for.")
@click.option("--days", type=int, default=90, show_default=True, help="How long it lasts.")
@invocation
def create(call: Invocation, name: str, label: str, days: int) -> None:
    """Print a new token that acts as the account NAME."""
    from phenotype_lib.accounts.credentials import create_token

    made, secret = create_token(call.workspace, name, label=label, days=days, user=call.user)
    note(f"Token {made.id} lasts until {made.expires_at[:10]}. It cannot be shown again.")
    call.emit(asdict(made) | {"token": secret}, secret)


@command.command("list")
@invocation
def list_tokens(call: Invocation) -> None:
    """List the tokens in use."""
    from phenotype_lib.accounts import credentials

    found = credentials.list_tokens(call.workspace)
    rows = [(t.id, t.account, t.label, t.created_at[:10], t.expires_at[:10]) for t in found]
    call.emit(
        {"tokens": [asdict(token) for token in found]},
        table(["id", "account", "label", "made", "expires"], rows)
        if found
        else "No tokens are in use. Make one with `phenoloop tokens create NAME`.",
    )


@command.command()
@click.argument("token_id", metavar="ID")
@invocation
def revoke(call: Invocation, token_id: str) -> None:
    """Stop a token from working, at once."""
    from phenotype_lib.accounts.credentials import revoke_token

    revoke_token(call.workspace, token_id, user=call.user)
    call.emit({"revoked": token_id}, f"Token {token_id} is revoked.")
