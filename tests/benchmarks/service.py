"""The service under load and under faults, on loopback, with the NHDS benchmark cohort.

python -m tests.benchmarks.service curators
python -m tests.benchmarks.service kills
python -m tests.benchmarks.service calls --patients 12500
"""

import contextlib
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np
import polars as pl
import psutil

from phenotype_lib.accounts import users
from phenotype_lib.cohort import build
from phenotype_lib.ingest import ingest
from phenotype_lib.library.concept_files import read_concepts
from phenotype_lib.workspace import Workspace
from tests.conftest import PUBLIC_DATA
from tests.support.kills import under_fire
from tests.support.service import ApiSession, Service, as_batch, demo_library, serve_command

NHDS = PUBLIC_DATA / "nhds2010" / "benchmark"
PROPOSALS = 10


@contextlib.contextmanager
def nhds_workspace():
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        ingest(workspace, NHDS / "events.csv", name="nhds")
        build(workspace, NHDS / "cohort.yaml")
        yield workspace


def decisions(session, truth):
    """Those of a curator who knows the true concepts, and gives each ten questions."""
    for concept in truth:
        yield {"action": "start", "concept": concept.name, "codes": [concept.seeds[0]]}
        for _ in range(PROPOSALS):
            if not (proposal := session.view["proposal"]):
                break
            belongs = proposal["code"] in concept.entries
            yield {"action": "accept" if belongs else "reject", **proposal["subject"]}


def answer_each_second(session, script, start, answers):
    """Timed from when each answer was due, so that a slow reply cannot thin out the load."""
    waits = []
    for number, decision in zip(range(answers), script, strict=False):
        time.sleep(max(start + number - time.perf_counter(), 0))
        session.decide(**decision)
        waits.append(time.perf_counter() - start - number)
    return waits


@click.group()
def main():
    pass


@main.command()
@click.option("--curators", "size", default=20)
@click.option("--seconds", default=60)
def curators(size, seconds):
    """Curators behind the small-cell gate, each answering once a second, at a random phase."""
    truth = read_concepts(NHDS / "truth.csv")
    with (
        nhds_workspace() as workspace,
        serve_command(workspace) as (server, printed),
        contextlib.closing(Service(workspace, printed["url"])) as service,
        ThreadPoolExecutor(size) as pool,
    ):
        sessions, scripts, openings = [], [], []
        for number in range(size):
            users.add_account(workspace, f"curator {number}", role="curator", user="benchmark")
            began, turn = time.perf_counter(), number % len(truth)
            sessions.append(ApiSession(service.client(f"curator {number}"), "nhds"))
            scripts.append(decisions(sessions[-1], truth[turn:] + truth[:turn]))
            sessions[-1].decide(**next(scripts[-1]))
            openings.append(time.perf_counter() - began)
        starts = time.perf_counter() + 1 + np.random.default_rng(0).random(size)
        timed = pool.map(answer_each_second, sessions, scripts, starts, [seconds] * size)
        waits = 1000 * np.concatenate(list(timed))
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        memory = sum(process.memory_full_info().pss for process in family)
    p50, p95, p99 = np.percentile(waits, [50, 95, 99])
    print(f"{size} curators, {len(waits):,} answers; from answer to next proposal, in ms:")
    print(f"p50 {p50:.0f}, p95 {p95:.0f} (target: under 150), p99 {p99:.0f}, max {waits.max():.0f}")
    print(f"Opening a session: median {np.median(openings):.1f} s, the first {openings[0]:.1f} s")
    print(f"Server, Ray and actors: {memory / 1e9:.1f} GB (proportional set size)")
    raise SystemExit(int(p95 >= 150))


@main.command()
@click.option("--kills", "count", default=50)
def kills(count):
    """SIGKILL while two curators answer without a pause. Every fourth kill is the server's."""
    victims = ["actor" if number % 4 else "server" for number in range(1, count + 1)]
    seeds = [concept.seeds[0] for concept in read_concepts(NHDS / "truth.csv")]
    with nhds_workspace() as workspace:
        result = under_fire(workspace, "nhds", seeds, victims)
    print(f"{victims.count('actor')} kills of an actor, {victims.count('server')} of the server")
    print(", ".join(f"{name} {number:,}" for name, number in result.items()))
    raise SystemExit(int(any(result[key] for key in ("lost", "doubled", "diverged"))))


@main.command()
@click.option("--patients", default=12_500)
def calls(patients):
    """Each call that the pages make, and scoring, on the demo's cohort at a given size."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        batch = as_batch(
            demo_library(workspace, Path(folder, "demo"), patients=patients).filter(
                pl.col("patient_id") < "S005000"
            )
        )
        users.add_account(workspace, "timer", role="curator", patient_level=True, user="benchmark")
        with (
            serve_command(workspace) as (server, printed),
            contextlib.closing(Service(workspace, printed["url"])) as service,
        ):
            session = ApiSession(service.client("timer"))
            session.decide(action="start", concept="anxiety", codes=["ICD9CM:300.00"])
            print(f"{'call':58}{'first':>8}{'median':>8}{'server CPU':>12}  (ms)")
            for label, request in _requests(session, batch):
                _time(label, session.client, request, psutil.Process(server.pid))


def _requests(session, batch):
    get, anxiety = session.client.build_request, "library/anxiety@1"
    for path in (
        *("me", "cohorts", "sessions", "library", "runs", "vocabulary/names?code=ICD9CM:296.2*"),
        *(f"sessions/{session.id}{end}" for end in ("", "/search?text=pain", "/seeds")),
        *(f"{anxiety}{end}" for end in ("", "/diff", "/preview", "/export?format=fhir")),
        *(f"{anxiety}/{end}?cohort=psych" for end in ("impact", "diagnostics")),
        *("library/psych@1/card", "review-queue", f"sessions/{session.id}/tree?concept=anxiety"),
        *("datasets/psych/overview", "datasets/psych/codes?text=pain"),
        *("cohorts/psych/table1", "cohorts/psych/incidence"),
    ):
        yield path, get("GET", f"/api/v1/{path}")
    cohort = {"dataset": "psych", "index": {"first": ["RxNorm:*"]}}
    cohort |= {"name": "drugs", "exclude": [{"concept": "anxiety@1"}]}
    for path, body in {
        "previews": {"definition": cohort},
        "definition-checks": {"kind": "cohort", "definition": cohort},
        f"{anxiety}/chart-plan": {"cohort": "psych", "size": 200},
    }.items():
        yield path, get("POST", f"/api/v1/{path}", json=body)
    pinned = {"model": "psych@1"}
    for size in (1, 100, len(batch)):
        label = f"scores: {size:,} patients, {sum(len(p['events']) for p in batch[:size]):,} events"
        yield label, get("POST", "/api/v1/scores", json=pinned | {"patients": batch[:size]})
    yield "predictions", get("POST", "/api/v1/cohorts/psych/predictions", json=pinned)


def _time(label, client, request, server, repeats=3):
    def once():
        began = time.perf_counter()
        assert (answer := client.send(request)).is_success, answer.text
        return 1000 * (time.perf_counter() - began)

    first, used = once(), sum(server.cpu_times()[:2])
    median = np.median([once() for _ in range(repeats)])
    cpu = 1000 * (sum(server.cpu_times()[:2]) - used) / repeats
    print(f"{label:58}{first:8.0f}{median:8.0f}{cpu:12.0f}", flush=True)


if __name__ == "__main__":
    main()
