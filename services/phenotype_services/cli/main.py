"""The entry point, and the list of commands."""

import gc
import io
import json
import sys
from typing import Any

import click

from phenotype_services.cli.common import PackageGroup, shared_options


class _Program(PackageGroup):
    def invoke(self, ctx: click.Context) -> Any:
        """Under `--json`, a mistake in the arguments is an object too, like any other failure."""
        as_json = "--json" in ctx.args or "phenoloop.json" in ctx.meta
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if as_json:
                click.echo(json.dumps({"error": error.format_message()}))
            raise


@click.group(
    cls=_Program,
    package="phenotype_services.cli.commands",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="phenoloop")
@shared_options
def phenoloop() -> None:
    """Turn coded health records into reviewed phenotypes and readable prediction models.

    New here? Run `phenoloop demo`.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal without "≥" must not lose a result
        sys.stdout.reconfigure(errors="replace")
    # Collecting during imports, and again at exit, would take a fifth of a short command.
    gc.set_threshold(200_000)
    # Once glibc has freed a block this large, it reuses smaller ones and does not map each anew.
    bytes(31 << 20)
    try:
        phenoloop(sys.argv[1:], prog_name="phenoloop")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
