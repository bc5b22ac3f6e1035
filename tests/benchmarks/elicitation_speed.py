"""A round's update, through the Ray actor: store ten answers, refit, score, choose ten questions.

python -m tests.benchmarks.elicitation_speed
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from tabulate import tabulate

from phenotype_lib.session.live import LiveSession
from phenotype_lib.session.log import create_session
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions.host import open_host
from tests.conftest import PUBLIC_DATA
from tests.support import corpora

ROUNDS = 20
SIZES = [(81, 457, 200), (1000, 5000, 2000)]
"""Training rows, features, and the target in milliseconds."""
TRAINING_SHARE = 0.6


def cohort_of(workspace, folder, reviews, rows, features):
    """Some of the reviews are labelled. The first is given every word, so that all are features."""
    reviews = reviews.commonest(features)
    labels = reviews.labels.sample(round(rows / TRAINING_SHARE), seed=0)
    words = reviews.events.unique("code").with_columns(patient_id=pl.lit(labels["patient_id"][0]))
    corpus = corpora.Corpus("reviews", pl.concat([reviews.events, words]), labels)
    return corpus.build(workspace, folder).name


def milliseconds(workspace, host, cohort):
    record = create_session(workspace, kind="elicitation", cohort=cohort, settings={}, owner="me")
    features = LiveSession(workspace, record.id).engine.features
    # Signed answers are the ones that cost time, so this expert has an opinion on everything.
    signs = np.where(features.rows.association >= 0, "raises", "lowers")
    replies = dict(zip(features.keys, signs.tolist(), strict=True))
    session, times = host.session(record.id), []
    view = session.view()
    for _ in range(ROUNDS):
        answers = [
            {"feature": q["feature"], "answer": replies[q["feature"]]} for q in view["questions"]
        ]
        began = time.perf_counter()
        view = session.decide({"action": "answer", "answers": answers}, user="me")
        times.append(1000 * (time.perf_counter() - began))
    return (
        view["outcome"],
        view["training_patients"],
        view["features"],
        np.median(times),
        max(times),
    )


def main():
    stars, results = corpora.clothing(PUBLIC_DATA), []
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder) / "workspace")
        with open_host(workspace) as host:
            for rows, features, target in SIZES:
                for reviews in (stars, stars.labelled((pl.col("label") == 5).cast(int))):
                    cohort = cohort_of(workspace, Path(folder), reviews, rows, features)
                    results.append([*milliseconds(workspace, host, cohort), target])
    header = ["outcome", "training rows", "features", "median ms", "slowest ms", "target ms"]
    print(tabulate(results, header, "github", floatfmt=".0f"))


if __name__ == "__main__":
    main()
