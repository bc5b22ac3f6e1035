"""Times Phenoloop and its peers as whole processes, on generated events.

    python -m tests.benchmarks.speed [CASE...] [--events 20M --events 100M] [--repeats 3]
    python -m tests.benchmarks.speed ingest build apply --revision 8be0e85 --events 20M

Without --events, each case runs at the size for which its target is stated.
A case is a module in `cases/` whose `run(bench)` checks that the results agree and yields a
`Comparison` for each piece of work.
"""

import os
import pkgutil
import tempfile
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import click

from phenotype_services.cli.common import table
from tests.benchmarks.speed import cases
from tests.benchmarks.speed.harness import Bench, Comparison, unpack

CASES = [module.name for module in pkgutil.iter_modules(cases.__path__)]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "phenoloop-speed"
SIZES = dict.fromkeys(CASES, 100_000_000) | {"meds": 20_000_000, "sources": 2_000_000}
SIZES |= dict.fromkeys(("fhir", "meds_ingest", "small_files", "appends"), 10_000_000)
BY_COMMANDS = ("ingest", "build", "apply", "fhir", "meds_ingest", "small_files", "appends")
"""The cases that another revision can run."""
HEADER = [
    "work",
    "events",
    "seconds",
    "CPU",
    "MB",
    "peer",
    "seconds",
    "CPU",
    "MB",
    "ratio",
    "target",
]


def size(text):
    return int(float(text.upper().replace("K", "e3").replace("M", "e6")))


def figures(timing):
    return timing.seconds, timing.cpu_seconds, timing.megabytes


def row(events, comparison):
    ours, theirs = comparison.ours, comparison.theirs
    own = [comparison.work, events, *figures(ours)]
    if theirs is None:
        return own + [None] * (len(HEADER) - len(own))
    ratio = theirs.seconds / ours.seconds
    verdict = comparison.target and (
        f"{comparison.target:g}x {'met' if ratio >= comparison.target else 'MISSED'}"
    )
    return [*own, comparison.peer, *figures(theirs), f"{ratio:.2f}x", verdict]


def comparisons(name, bench, earlier, revision):
    """Each piece of work against its peer, and then against the `earlier` bench if there is one."""
    case = import_module(f"{cases.__name__}.{name}")
    if not earlier:
        yield from case.run(bench)
        return
    for now, then in zip(case.run(bench), case.run(earlier), strict=True):
        if now.theirs:
            yield now
        yield Comparison(now.work, now.ours, revision, then.ours, getattr(case, "GAIN", 1))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(CASES))
@click.option("--events", "sizes", type=size, multiple=True, help="Such as 500K or 20M.")
@click.option("--repeats", default=1, help="Run each side this often, and take its fastest.")
@click.option("--folder", type=Path, default=CACHE, help="Keeps the generated data between runs.")
@click.option("--no-peers", is_flag=True, help="Only our time and memory.")
@click.option("--revision", help="Also time this git revision's commands.")
def main(names, sizes, repeats, folder, no_peers, revision):
    rows, folder = [], folder.absolute()
    # The others use the dataset that ingest leaves.
    names = sorted(
        names or (BY_COMMANDS[:3] if revision else CASES), key=lambda name: name != "ingest"
    )
    if revision and not set(names) <= set(BY_COMMANDS):
        raise click.UsageError(f"--revision goes with {', '.join(BY_COMMANDS)}.")
    for events in sizes or sorted({SIZES[name] for name in names}):
        with Bench(folder, events, repeats, peers=not no_peers) as bench, ExitStack() as stack:
            earlier = None
            if revision:
                source = unpack(revision, Path(tempfile.mkdtemp(dir=bench.scratch)))
                earlier = Bench(folder, events, repeats, peers=False, source=source)
                stack.push(earlier)
            for name in (name for name in names if sizes or SIZES[name] == events):
                for comparison in comparisons(name, bench, earlier, revision):
                    rows.append(row(events, comparison))
                    click.echo(table(HEADER, rows[-1:]).splitlines()[-1], err=True)
    click.echo(f"\n{os.cpu_count()} cores. The ratio is the peer's time over ours.")
    click.echo(table(HEADER, rows))


main()
