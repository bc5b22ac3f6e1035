"""Elicitation at the paper's size, beside its baselines. Prints the tables of docs/elicitation.md.

python -m tests.benchmarks.elicitation [SET ...] [--settings]
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LassoCV, LogisticRegressionCV, RidgeCV
from tabulate import tabulate

from phenotype_lib.elicitation.methods import DEFAULT, METHODS
from phenotype_lib.elicitation.rehearsal import experiment_on
from phenotype_lib.elicitation.simulation import Arm
from phenotype_lib.models.metrics import auroc, r2
from phenotype_lib.workspace import Workspace
from tests.conftest import PUBLIC_DATA
from tests.support import corpora

TRAIN_ROWS, FEATURES, RESAMPLES, STAYS = 81, 457, 25, 30_000
MANY_ROWS, PENALTIES = 1500, np.logspace(-1, 4, 30)
LONG_STAY = (pl.col("care_days").cast(int) > 7).cast(int)
SETS = {
    "clothing": corpora.clothing,
    "cora": corpora.cora,
    "restaurants": corpora.restaurants,
    "nhds": lambda data: corpora.nhds(data).sample(STAYS),
    "nhds-binary": lambda data: corpora.nhds(data, LONG_STAY).sample(STAYS),
}
ARMS = {name: Arm(method) for name, method in METHODS.items()} | {"erring": Arm(DEFAULT, 0.2)}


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


def compare(experiment):
    """From each row of the table to its figure in every resample."""
    key, score = ("auc", auroc) if experiment.rows.binary else ("r2", r2)
    curves = experiment.run(ARMS, RESAMPLES)
    plain = []
    for split in map(experiment.split, range(RESAMPLES)):
        training, test = map(experiment.rows.take, (split.training, split.test))
        x, many = test.x.toarray(), experiment.rows.take(split.expert[:MANY_ROWS])
        ceiling = RidgeCV(PENALTIES).fit(many.x.toarray(), many.y).predict(x)
        plain.append([score(each, test.y) for each in (*penalised(training, x), ceiling)])
    ridge, lasso, ceiling = np.transpose(plain)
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
        "Target: default − the better of ridge and lasso": (
            default[:, -1] - max(ridge, lasso, key=np.mean)
        ),
        "Target: default at 100 − random at 200": default[:, 10] - random[:, -1],
        "Target: 20% wrong − no interaction": erring[:, -1] - default[:, 0],
    }
    for name, label in (("coverage", "95% interval"), ("applied_coverage", "interval of `apply`")):
        if name in (figures := curves["default"].figures):
            rows[f"In the {label}, no answers"] = figures[name][:, 0]
            rows[f"In the {label}, 200 answers"] = figures[name][:, -1]
    return rows


def settings(experiment):
    """Each constant of each method in turn, the others as they are. After 100 answers."""
    tried = {
        "widening": (1, 4, 16),
        "narrowing": (0.01, 1),
        "regulariser": (0.1, 3),
        "default_relevance": (0.01, 0.2, 0.8),
        "exploration": (0, 0.1, 1),
    }
    arms = {}
    for name in ("default", "paper"):
        method = METHODS[name]
        arms[name] = Arm(method)
        for field, values in tried.items():
            for value in values:
                change = {field: value}
                if not hasattr(method, field):
                    change = {"user_model": replace(method.user_model, **change)}
                arms[f"{name}, {field} = {value}"] = Arm(replace(method, **change))
    curves = replace(experiment, rounds=10).run(arms, RESAMPLES)
    return {name: each.figures["r2"][:, -1] for name, each in curves.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}")
    parser.add_argument("--settings", action="store_true", help="vary the constants instead")
    options = parser.parse_args()
    columns = {}
    for name in options.sets or (["clothing"] if options.settings else SETS):
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(Path(folder) / "workspace")
            cohort = SETS[name](PUBLIC_DATA).build(workspace, Path(folder)).name
            experiment = experiment_on(
                workspace, cohort=cohort, train_rows=TRAIN_ROWS, features=FEATURES
            )
            columns[name] = (settings if options.settings else compare)(experiment)
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    rows = [[label, *(_cell(c.get(label)) for c in columns.values())] for label in labels]
    print(tabulate(rows, ["", *columns], "github"))


def _cell(values):
    if values is None:
        return "–"
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


if __name__ == "__main__":
    main()
