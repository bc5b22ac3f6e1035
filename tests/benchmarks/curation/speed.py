"""Times a curator's answer to the next proposal.

python -m tests.benchmarks.curation.speed dense
python -m tests.benchmarks.curation.speed large [--patients 1000000] [--dated] [--folder DIR]
"""

import contextlib
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import click
import numpy as np
import polars as pl
import psutil

from phenotype_lib import Phenoloop
from phenotype_lib.session.log import create_session
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace
from phenotype_services.cli.common import table
from phenotype_services.sessions.host import open_host

CODES, TOPIC, PER_PATIENT, CONCEPTS = 20_000, 40, 50, 10
BATCH = 100_000


@click.group(help=__doc__)
def main():
    pass


def timed_answers(view, decide, truth, questions):
    """Milliseconds from each decision to the next view."""
    times = []

    def timed(decision):
        started = time.perf_counter()
        shown = decide(decision)
        times.append(time.perf_counter() - started)
        return shown

    view()
    for name, codes in truth.items():
        shown = timed({"action": "focus", "concept": name})
        for _ in range(questions):
            if (proposal := shown["proposal"]) and proposal["concept"] == name:
                action = "accept" if proposal["code"] in codes else "reject"
                shown = timed({"action": action, **proposal["subject"]})
    return 1000 * np.array(times)


@main.command()
def dense():
    """The default strategy against the paper's dense recipe, on the NHDS benchmark."""
    from phenotype_lib.curation import relaxation
    from tests.benchmarks.curation.sets import Sets
    from tests.support.curation import dense_scores, engine_on

    data, concepts = Sets().nhds
    truth = {t.name: [data.codes[column] for column in t.columns] for t in concepts}
    seeds = {t.name: [data.codes[t.seeds[0]]] for t in concepts}

    def milliseconds(strategy, questions):
        engine = engine_on(data, seeds, strategy=strategy)
        times = timed_answers(
            engine.view, lambda d: engine.apply(d) or engine.view(), truth, questions
        )
        return float(times.mean())

    times = {"default": milliseconds("default", 10), "top-pred": milliseconds("top-pred", 2)}
    with mock.patch.object(relaxation, "relaxed_scores", lambda x: dense_scores(x, "float32")):
        times["top-pred, dense"] = slowest = milliseconds("top-pred", 2)
    rows = [(name, mean, f"{slowest / mean:.1f}x") for name, mean in times.items()]
    click.echo(table(["strategy", "mean ms", "faster than dense"], rows))


def topics(workspace):
    """Runs of neighbouring ICD-10-CM codes, in the order of their popularity."""
    codes = load_vocabulary(workspace).codes(["ICD10CM"])[:CODES]
    return np.random.default_rng(0).permutation(np.reshape(codes, (-1, TOPIC)))


def generate(folder, patients, dated):
    """Each patient has 50 distinct codes: five from each of ten topics."""
    product, random = Phenoloop(folder / "workspace"), np.random.default_rng(0)
    codes = pl.Series(topics(Workspace(folder / "workspace")).ravel()).str.strip_prefix("ICD10CM:")
    (events := folder / "events").mkdir()
    labels = []

    def draw(rows, among, size):
        clocks = random.standard_exponential((rows, among), np.float32) * np.arange(4, among + 4)
        return np.argpartition(clocks, size, axis=1)[:, :size]

    for first in range(0, patients, BATCH):
        ids = np.arange(first, min(first + BATCH, patients))
        own = draw(len(ids), CODES // TOPIC, 10)
        code = (own.reshape(-1, 1) * TOPIC + draw(own.size, TOPIC, 5)).ravel()
        rows = {"patient_id": ids.repeat(PER_PATIENT), "code": codes.gather(code)}
        if dated:
            rows["date"] = pl.Series(random.integers(18_000, 18_030, len(code))).cast(pl.Date)
        frame = pl.DataFrame(rows).with_columns(system=pl.lit("ICD10CM"))
        frame.write_parquet(events / f"{first}.parquet")
        risk = 0.1 + 0.1 * (own < CONCEPTS).sum(axis=1)
        labels.append(
            pl.DataFrame({"patient_id": ids, "label": 1 * (random.random(len(ids)) < risk)})
        )
    pl.concat(labels).write_parquet(folder / "labels.parquet")
    spec = "name: large\ndataset: large\noutcome: {table: labels.parquet, column: label}\n"
    (folder / "cohort.yaml").write_text(spec)
    product.ingest(events, name="large")
    product.build(folder / "cohort.yaml")


def gigabytes():
    """Of this process and all of Ray's. Shared pages count once."""
    total = 0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e9


@main.command()
@click.option("--patients", default=1_000_000)
@click.option("--dated", is_flag=True)
@click.option("--folder", type=Path, help="Keeps the generated cohort between runs.")
def large(patients, dated, folder):
    """Ten of the commonest topics, curated through a Ray actor with every decision stored."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        if not (folder / "cohort.yaml").exists():
            folder.mkdir(exist_ok=True)
            with ProcessPoolExecutor(1, get_context("spawn")) as apart:
                apart.submit(generate, folder, patients, dated).result()
        workspace = Workspace(folder / "workspace")
        truth = {f"c{n}": codes for n, codes in enumerate(topics(workspace)[:CONCEPTS].tolist())}
        settings = {"concepts": [{"concept": n, "codes": codes[:1]} for n, codes in truth.items()]}
        with open_host(workspace) as host, ThreadPoolExecutor(1) as thread:
            started = time.perf_counter()
            record = create_session(
                workspace, kind="curation", cohort="large", settings=settings, owner="me"
            )
            session = host.session(record.id)
            first, memory = thread.submit(session.view), []
            while wait([first], timeout=0.2).not_done:
                memory.append(gigabytes())
            opening = time.perf_counter() - started
            # A sample stalls the process that it reads, so none is taken between the answers.
            times = timed_answers(session.view, lambda d: session.decide(d, user="me"), truth, 20)
            memory.append(gigabytes())
    size = first.result()["patients"]
    figures = [size, opening, len(times), *np.percentile(times, [50, 95, 100]), max(memory)]
    header = ["patients", "s to open", "answers", "p50 ms", "p95 ms", "max ms", "peak GB"]
    click.echo(table(header, [figures]))


if __name__ == "__main__":
    main()
