"""`phenoloop library`."""

import click

from phenotype_services.cli.common import PackageGroup, shared_options


@click.group("library", cls=PackageGroup, package=__name__)
@shared_options
def command() -> None:
    """Review, version, exchange and publish concepts, rules and models."""
