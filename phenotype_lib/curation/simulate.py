"""Sessions in which a truth file answers for the curator."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from phenotype_lib.code_similarity.curation_data import TEST, TRAIN, Array, CurationData
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.decisions import Answer, Settings, Split, Start
from phenotype_lib.curation.measures import Figures, list_figures, mean_and_sd, measure
from phenotype_lib.curation.offers import family_offer
from phenotype_lib.curation.paper import PredOnly
from phenotype_lib.curation.session import STRATEGIES, Curation, check_strategy
from phenotype_lib.curation.state import State
from phenotype_lib.curation.strategy import Choice, Strategy
from phenotype_lib.curation.truth import TrueConcept
from phenotype_lib.session.parsing import parsed

_COUNTED: tuple[str, ...] = (
    "asked",
    "accepted",
    "family_questions",
    "families_accepted",
    "threshold_questions",
)
_COUNTED += ("unticked",)
MOST_UNTICKED = 3


class Oracle(PredOnly):
    """The most predictive code if the curator will accept it, else the most intuitive. It is the
    paper's yardstick, and the only strategy that is told the truth."""

    truth: Sequence[TrueConcept]

    def pick(self, state: State, concept: CuratedConcept, intuit: Array) -> int | None:
        column = super().pick(state, concept, intuit)
        if column in self.truth[state.index(concept.name)].columns:
            return column
        return self.most_intuitive(self.untried(concept), intuit)


SIMULATED: dict[str, type[Strategy]] = STRATEGIES | {"oracle": Oracle, "add-all": PredOnly}


class ProposalPoint(NamedTuple):
    positives: int
    """Concepts that hold, summed over the test patients."""
    train_accuracy: float | None


@dataclass(frozen=True)
class Restart:
    figures: Figures
    concepts: dict[str, CuratedConcept]
    curve: list[ProposalPoint]
    """At the start and after each proposal, made or not."""
    answers: list[tuple[float | None, bool]]
    """For each single code: the chance that the strategy gave it, and the curator's answer."""


@dataclass(frozen=True)
class Simulation:
    runs: list[Restart]

    def summary(self) -> tuple[Figures, Figures]:
        """Each figure's mean over the restarts, and its standard deviation."""
        figures = [run.figures for run in self.runs]
        means, sds = zip(*(mean_and_sd(figures, key) for key in figures[0]), strict=True)
        return dict(zip(figures[0], means, strict=True)), dict(zip(figures[0], sds, strict=True))


def simulate(
    data: CurationData,
    truth: Sequence[TrueConcept],
    *,
    strategy: str = "default",
    proposals: int = 10,
    restarts: int = 25,
    seed: int = 0,
    error_rate: float = 0.0,
    families: bool = False,
    k: int | None = None,
    executor: Executor = SERIAL,
) -> Simulation:
    """Curate the concepts in order, each from one random seed code, and measure the result.

    The curator gives the wrong answer at `error_rate`. With `families`, an offered family is one of
    the `proposals`, and so is each code that the curator unticks. It is rejected if no undecided
    code is true, absent ones included; accepted if most are and few need unticking; else split.
    """
    check_strategy(strategy, SIMULATED, has_outcome=data.labels is not None)
    if restarts < 1 or not 0 <= error_rate <= 1:
        raise PhenoloopError("A simulation needs a restart or more, and an error rate of 0 to 1.")
    options = {"strategy": strategy, "proposals": proposals, "seed": seed}
    settings = parsed(Settings, options | ({} if k is None else {"k": k}), "simulation's settings")
    step = partial(_restart, Similarities.of(data), truth, settings, error_rate, families)
    return Simulation(executor.map(step, range(restarts), f"Simulating {strategy}"))


def draw_seeds(truth: Sequence[TrueConcept], seed: int, restart: int) -> list[int]:
    """The column that each concept starts from, whatever the strategy."""
    random = np.random.default_rng([seed, restart])
    return [int(random.choice(concept.seeds)) for concept in truth]


def _restart(
    similarities: Similarities,
    truth: Sequence[TrueConcept],
    settings: Settings,
    error_rate: float,
    families: bool,
    restart: int,
) -> Restart:
    data = similarities.data
    starts = [
        parsed(
            Start, {"concept": true.name, "codes": [data.codes[column]], "unit": true.unit}, "seed"
        )
        for true, column in zip(truth, draw_seeds(truth, settings.seed, restart), strict=True)
    ]
    random = np.random.default_rng([settings.seed, restart, 1])
    own = settings.model_copy(update={"concepts": starts, "seed": int(random.integers(2**32))})
    session = Curation(similarities, own, SIMULATED)
    if isinstance(session.strategy, Oracle):
        session.strategy.truth = truth
    curator = _Curator(session, random, error_rate, families)
    curve = [_point(session)]
    for concept in truth:
        going = True
        for left in range(settings.proposals or 0, 0, -1):
            rules = session.state.rules
            going = going and curator.answer_next(concept, left)
            curve.append(curve[-1] if session.state.rules == rules else _point(session))
    state = session.state
    figures = measure(data, truth, np.column_stack(session.models.of(state.rules).holds))
    figures |= list_figures(data, truth, [c.codes("accepted") for c in state.concepts.values()])
    counts = curator.counts | {"terms": sum(len(rule.columns) for rule in state.rules)}
    made = max(counts["asked"] + counts["family_questions"], 1)
    figures |= {**counts, "ms_per_proposal": 1000 * curator.seconds / made}
    return Restart(figures, dict(state.concepts), curve, curator.answers)


def _point(session: Curation) -> ProposalPoint:
    model = session.models.of(session.state.rules)
    patients = model.tally[:, 3 * TEST : 3 * TEST + 3].sum(axis=1)
    accuracy = None if session.data.labels is None else model.accuracy(TRAIN)
    return ProposalPoint(int(patients @ model.flags.sum(axis=1)), accuracy)


class _Curator:
    def __init__(
        self, session: Curation, random: np.random.Generator, error_rate: float, families: bool
    ) -> None:
        self.session, self.random = session, random
        self.error_rate, self.families = error_rate, families
        self.counts = dict.fromkeys(_COUNTED, 0)
        self.answers: list[tuple[float | None, bool]] = []
        self.seconds = 0.0
        self.owed = 0
        """Questions that unticked codes have yet to use up."""

    def answer_next(self, true: TrueConcept, left: int) -> bool:
        """Answer on one code or family, and on any threshold before it. False if none came."""
        if self.owed:
            self.owed -= 1
            return True
        started = time.perf_counter()
        while (choice := self.session.choice(true.name)) and choice.threshold:
            self.counts["threshold_questions"] += 1
            self._send(true, choice.threshold == true.threshold, threshold=choice.threshold)
        if choice and not (self.families and self._answer_family(true, choice, left)):
            belongs = choice.code in true.listed(self.session.data)
            accepts = self._says(belongs) or self.session.settings.strategy == "add-all"
            self.counts["asked"] += 1
            self.counts["accepted"] += accepts
            self.answers.append((choice.chance, accepts))
            self._send(true, accepts, code=choice.code)
        state = self.session.state
        if self.session.data.labels is not None:
            _ = self.session.models.of(state.rules).fit  # the refit belongs to the timed step
        self.seconds += time.perf_counter() - started
        return choice is not None

    def _answer_family(self, true: TrueConcept, choice: Choice, left: int) -> bool:
        session, data = self.session, self.session.data
        concept = session.state.concepts[true.name]
        offer = family_offer(session.similarities.families, concept, choice)
        if not offer or not offer.offered:
            return False
        self.counts["family_questions"] += 1
        codes, listed = [data.codes[column] for column in offer.open_members], true.listed(data)
        wrong = [code for code in codes if code not in listed]
        fits = len(wrong) <= min(MOST_UNTICKED, left - 1) and 2 * len(wrong) < len(codes)
        accepts, unticked = self._says(fits), wrong if fits else []
        self.counts["families_accepted"] += accepts
        if accepts:
            self.owed = len(unticked)
            self.counts["unticked"] += self.owed
            self._send(true, True, family=offer.node, codes=codes, unticked=unticked)
        elif wrong == codes:
            self._send(true, False, family=offer.node, codes=codes)
        else:
            session.apply(Split(action="split", concept=true.name, family=offer.node))
        return True

    def _says(self, right: bool) -> bool:
        return right != bool(self.random.random() < self.error_rate)

    def _send(self, true: TrueConcept, accepts: bool, **subject: object) -> None:
        answer = {"action": "accept" if accepts else "reject", "concept": true.name, **subject}
        self.session.apply(Answer.model_validate(answer))
