"""Elicitation at the paper's size, beside its baselines. Prints the table of docs/elicitation.md.

python -m tests.benchmarks.elicitation [SET ...]
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LassoCV, LogisticRegressionCV, RidgeCV
from tabulate import tabulate

from phenotype_lib.elicitation.methods import DEFAULT, METHODS
from phenotype_lib.elicitation.resampling import Arm
from phenotype_lib.elicitation.simulate import experiment_on
from phenotype_lib.models.metrics import auroc, r2
from phenotype_lib.workspace import Workspace
from tests.conftest import PUBLIC_DATA
from tests.support import corpora, heavy_users

TRAIN_ROWS, FEATURES, RESAMPLES, STAYS = 81, 457, 25, 30_000
MANY_ROWS, PENALTIES = 1500, np.logspace(-1, 4, 30)
LONG_STAY = (pl.col("care_days").cast(int) > 7).cast(int)
SETS = {
    "clothing": corpora.clothing,
    "cora": corpora.cora,
    "restaurants": corpora.restaurants,
    "nhds": lambda data: corpora.nhds(data).sample(STAYS),
    "nhds-binary": lambda data: corpora.nhds(data, LONG_STAY).sample(STAYS),
    "heavy-users": lambda _: heavy_users.heavy_users(),
}
NAMES = (*SETS, "dated")
ARMS = {
    "default": Arm(DEFAULT),
    "paper": Arm(METHODS["paper"], every_round=False),
    "random": Arm(METHODS["random"], every_round=False),
    "erring": Arm(DEFAULT, 0.2),
}


def penalised(training, x):
    """Predictions of cross-validated ridge and lasso."""
    with warnings.catch_warnings(action="ignore"):
        if not training.binary:
            models = RidgeCV(PENALTIES), LassoCV(alphas=30, eps=0.01)
            return [m.fit(training.x.toarray(), training.y).predict(x) for m in models]
        options = {"solver": "liblinear", "scoring": "neg_log_loss", "intercept_scaling": 100}
        return [
            LogisticRegressionCV(Cs=np.logspace(-2, 1.5, 12), l1_ratios=[ratio], **options)
            .fit(training.x.toarray(), training.y)
            .predict_proba(x)[:, 1]
            for ratio in (0, 1)
        ]


def baselines(experiment):
    """Ridge, lasso, and ridge on many rows, in every resample."""
    score, figures = auroc if experiment.rows.binary else r2, []
    for split in map(experiment.split, range(RESAMPLES)):
        training, test = map(experiment.rows.take, (split.training, split.test))
        x, many = test.x.toarray(), experiment.rows.take(split.expert[:MANY_ROWS])
        ceiling = RidgeCV(PENALTIES).fit(many.x.toarray(), many.y).predict(x)
        figures.append([score(each, test.y) for each in (*penalised(training, x), ceiling)])
    return np.transpose(figures)


def compare(experiment):
    """From each row of the table to its figure in every resample."""
    key = "auc" if experiment.rows.binary else "r2"
    curves = experiment.run(ARMS, RESAMPLES)
    ridge, lasso, ceiling = baselines(experiment)
    default, paper, random, erring = (curves[name].figures[key] for name in ARMS)
    rows = {
        "No interaction": default[:, 0],
        "Ridge": ridge,
        "Lasso": lasso,
        "The paper's method, 200 answers": paper[:, -1],
        "Random questions, 200 answers": random[:, -1],
        "Default, 100 answers": default[:, 10],
        "Default, 200 answers": default[:, -1],
        "Default, 200 answers, 20% wrong": erring[:, -1],
        f"What is predictable: ridge on {MANY_ROWS:,} rows": ceiling,
        "Target: default − the paper's method": default[:, -1] - paper[:, -1],
        "Target: default at 100 − random at 200": default[:, 10] - random[:, -1],
        "Target: worst round − no interaction": _worst(default),
        "Target: the same, 20% wrong": _worst(erring),
    }
    for name, label in (("coverage", "95% interval"), ("applied_coverage", "interval of `apply`")):
        if name in (figures := curves["default"].figures):
            rows[f"In the {label}, no answers"] = figures[name][:, 0]
            rows[f"In the {label}, 200 answers"] = figures[name][:, -1]
    return rows


def _worst(figures):
    """The change since no answers, at the round where its mean is lowest."""
    changes = figures[:, 1:] - figures[:, :1]
    return changes[:, changes.mean(axis=0).argmin()]


def cohort_of(name, workspace, folder):
    if name == "dated":
        return heavy_users.dated_cohort(workspace).name
    return SETS[name](PUBLIC_DATA).build(workspace, folder).name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(NAMES)}")
    options = parser.parse_args()
    columns = {}
    for name in options.sets or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(Path(folder) / "workspace")
            cohort = cohort_of(name, workspace, Path(folder))
            experiment = experiment_on(
                workspace, cohort=cohort, train_rows=TRAIN_ROWS, features=FEATURES
            )
            columns[name] = compare(experiment)
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    rows = [[label, *(_cell(c.get(label)) for c in columns.values())] for label in labels]
    print(tabulate(rows, ["", *columns], "github"))


def _cell(values):
    if values is None:
        return "–"
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


if __name__ == "__main__":
    main()
