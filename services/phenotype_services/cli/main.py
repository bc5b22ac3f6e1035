"""The entry point, and the list of commands."""

import gc
import io
import sys

import click

from phenotype_services.cli.common import PackageGroup, shared_options


@click.group(
    cls=PackageGroup,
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
    try:
        phenoloop(sys.argv[1:], prog_name="phenoloop")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
