"""`phenoloop demo`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from phenotype_services.cli.common import Invocation, invocation, note

FOLDER = "phenoloop-demo"


@click.command("demo")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--patients", type=click.IntRange(2_000, 500_000), default=12_500, show_default=True)
@click.option("--serve/--no-serve", default=None, help="Then open the web pages. Default: ask.")
@invocation
def command(call: Invocation, seed: int, patients: int, serve: bool | None) -> None:
    """Run the whole loop on synthetic patients, in ./phenoloop-demo unless a workspace is named."""
    from phenotype_services.cli.model_text import card_text
    from phenotype_services.demo import run_demo

    call.path = call.path or Path(os.environ.get("PHENOLOOP_WORKSPACE") or FOLDER)
    done = run_demo(call.workspace, seed=seed, patients=patients, say=note)
    next_steps = _next_steps(done["workspace"], done["cohort"], done["files"])
    call.emit(done, f"\n{card_text(done['model'], brief=True)}\n\n{next_steps}")
    if serve is None and sys.stdin.isatty() and sys.stdout.isatty() and not call.as_json:
        serve = click.confirm("\nOpen the web pages, and curate a concept yourself?", default=False)
    if serve:
        from phenotype_services.web import server

        server.serve(call.workspace, port=0, open_browser=True)


def _next_steps(workspace: str, cohort: str, folder: str) -> str:
    files = Path(os.path.relpath(folder))
    truth, out = (shlex.quote(str(files / name)) for name in ("concepts.csv", "out"))
    set_up = [f"export PHENOLOOP_WORKSPACE={shlex.quote(workspace)}"]
    if not shutil.which("phenoloop") and (activate := Path(sys.prefix, "bin", "activate")).exists():
        set_up.append(f". {shlex.quote(str(activate))}")
    tries = {
        "serve --open": "curate in the browser",
        f"curate {cohort}": "or in the terminal",
        "library show insomnia": "a version, with the reason for each code",
        f"simulate {cohort} --truth {truth} --restarts 3": "how well the proposals do",
    }
    lines = [*set_up, *(f"phenoloop {line:28}  # {what}" for line, what in tries.items())]
    head = f"All of this is synthetic. Every patient's features and prediction are in {out}."
    return "\n".join([head, "", "Try next:", *(f"  {line}" for line in lines)])
