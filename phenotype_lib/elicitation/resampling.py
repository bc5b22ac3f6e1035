"""Sessions with a simulated expert, on seeded splits of a cohort's labelled patients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import SupportsFloat

import numpy as np

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.elicitation.answers import ExpertAnswer
from phenotype_lib.elicitation.expert import expert_answers, with_errors
from phenotype_lib.elicitation.gaussian import Array, Indices
from phenotype_lib.elicitation.methods import Method
from phenotype_lib.elicitation.posterior import Posterior
from phenotype_lib.elicitation.training_data import MIN_ROWS, Descriptors, LabelledRows
from phenotype_lib.models.metrics import Z95, auroc, r2

MAX_TEST_ROWS = 2000
MAX_EXPERT_ROWS = 50_000
_DRAWS = 100
_Figures = dict[str, SupportsFloat | None]


@dataclass(frozen=True)
class Resample:
    """Three parts that share no patient."""

    training: Indices
    test: Indices
    expert: Indices


def draw_split(
    y: Array, train_rows: int, seed: int, resample: int, patients: Indices | None = None
) -> Resample:
    """Of the rows that are not for training, a third are for testing. Where rows are episodes of
    `patients`, each part ends with the last episode of its last patient."""
    most = len(y) - 3 * MIN_ROWS
    if not MIN_ROWS <= train_rows <= most:
        raise PhenoloopError(
            f"A simulation trains on {MIN_ROWS} rows or more, and needs {3 * MIN_ROWS} others for "
            f"the test and the expert. With {len(y):,} labelled patients, --train-rows can be "
            f"at most {max(most, 0):,}."
        )
    random = np.random.default_rng([seed, resample])
    test_end = train_rows + min((len(y) - train_rows) // 3, MAX_TEST_ROWS)
    for _ in range(_DRAWS):
        order, cuts = random.permutation(len(y)), np.array([train_rows, test_end])
        if patients is not None:
            place = order[np.unique(patients, return_inverse=True)[1]]
            order = np.argsort(place, kind="stable")
            cuts = np.searchsorted(place[order], place[order][cuts - 1], "right")
        training, test, rest = np.split(order, cuts)
        if len(test) and len(rest) and np.ptp(y[training]) and np.ptp(y[test]):
            return Resample(training, test, rest[:MAX_EXPERT_ROWS])
    raise PhenoloopError("The outcome hardly varies among so few rows. Raise --train-rows.")


@dataclass(frozen=True)
class Arm:
    method: Method
    error_rate: float = 0.0
    every_round: bool = True
    """Whether it is tested after each round, or only after the last."""


@dataclass(frozen=True)
class Curves:
    """One arm's test figures. Each is resamples × points, the first point having no answers."""

    answers: Indices
    figures: dict[str, Array]


@dataclass(frozen=True)
class Experiment:
    rows: LabelledRows
    describe: Callable[[Indices], Descriptors]
    """Descriptors from the codes of the given rows."""
    train_rows: int
    rounds: int = 20
    seed: int = 0

    def split(self, resample: int) -> Resample:
        return draw_split(
            self.rows.y, self.train_rows, self.seed, resample, self.rows.owners.numbers
        )

    def run(
        self, arms: Mapping[str, Arm], resamples: int, executor: Executor = SERIAL
    ) -> dict[str, Curves]:
        """Every arm meets the same splits and the same expert."""
        self.split(0)  # refuses a size that cannot work before any worker starts
        results = executor.map(partial(self._resample, arms), range(resamples), "Resamples")
        return {name: _curves([result[name] for result in results]) for name in arms}

    def _resample(self, arms: Mapping[str, Arm], resample: int) -> dict[str, list[_Figures]]:
        split = self.split(resample)
        training, test = self.rows.take(split.training), self.rows.take(split.test)
        descriptors = self.describe(np.append(split.training, split.expert))
        knowledge = expert_answers(self.rows.take(split.expert))
        sessions = {}
        for name, arm in arms.items():
            random = np.random.default_rng([self.seed, resample, 1])
            ties = int(random.integers(2**32))
            replies = with_errors(knowledge, arm.error_rate, random)
            answers: dict[int, ExpertAnswer] = {}
            given = [dict(answers)]
            while len(given) <= self.rounds and len(answers) < len(replies):
                asked = arm.method.ask(training, descriptors, answers, ties)
                answers |= {column: replies[column] for column in asked.tolist()}
                given.append(dict(answers))
            sessions[name] = [
                _tested(arm.method.fit(training, descriptors, each), test, len(each))
                for each in (given if arm.every_round else (given[0], given[-1]))
            ]
        return sessions


def _tested(posterior: Posterior, test: LabelledRows, answers: int) -> _Figures:
    prediction = posterior.predict(test.x)
    errors = prediction - test.y
    point: _Figures = {"answers": answers, "r2": r2(prediction, test.y), "mse": np.mean(errors**2)}
    if test.binary:
        return point | {"auc": auroc(prediction, test.y)}
    low, high = posterior.interval(test.x)
    return point | {
        "coverage": np.mean((low <= test.y) & (test.y <= high)),
        # A saved model keeps no covariances, so its intervals have one width for everyone.
        "applied_coverage": np.mean(np.abs(errors) <= Z95 * posterior.typical_sd),
    }


def _curves(sessions: list[list[_Figures]]) -> Curves:
    figures = {
        name: np.array([[point[name] for point in session] for session in sessions])
        for name in sessions[0][0]
    }
    return Curves(figures.pop("answers")[0], figures)
