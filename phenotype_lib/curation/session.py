"""A live or simulated curation: its state, its next question and its history."""

from dataclasses import replace
from typing import NamedTuple

from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.curation.concept import CuratedConcept, MatrixCount
from phenotype_lib.curation.decisions import Decision, Rename, Settings
from phenotype_lib.curation.expected_value import ExpectedValue
from phenotype_lib.curation.offers import leading_code
from phenotype_lib.curation.paper import IntuitOnly, PredOnly, TopIntuit, TopPred
from phenotype_lib.curation.pattern_models import Models, Rules
from phenotype_lib.curation.state import State, Transitions
from phenotype_lib.curation.strategy import Choice, Strategy
from phenotype_lib.curation.thresholds import tuned_threshold
from phenotype_lib.curation.view import ThresholdChange

STRATEGIES: dict[str, type[Strategy]] = {
    "default": ExpectedValue,
    "top-pred": TopPred,
    "top-intuit": TopIntuit,
    "pred-only": PredOnly,
    "intuit-only": IntuitOnly,
}


class RulesAfter(NamedTuple):
    """The rules after a decision on the concept at `place`."""

    concept: str
    place: int | None
    rules: Rules


def check_strategy(name: str, known: dict[str, type[Strategy]], *, has_outcome: bool) -> None:
    if name not in known:
        raise PhenoloopError(f"There is no strategy {name!r}. Choose from: {', '.join(known)}.")
    if known[name].needs_outcome and not has_outcome:
        raise PhenoloopError(
            f"The strategy {name} needs a yes-or-no outcome, with both classes among the training "
            "patients. Give the cohort one, or use the default strategy."
        )


class Curation:
    def __init__(
        self,
        similarities: Similarities,
        settings: Settings,
        strategies: dict[str, type[Strategy]] = STRATEGIES,
    ) -> None:
        self.similarities, self.data, self.settings = similarities, similarities.data, settings
        check_strategy(settings.strategy, strategies, has_outcome=self.data.labels is not None)
        self.models = Models(self.data)
        self.strategy = strategies[settings.strategy](similarities, self.models, settings)
        self._transitions = Transitions(self.data, settings.unit)
        self._chosen: tuple[State, str, Choice | None] | None = None
        self.reset()

    def reset(self) -> None:
        state = self.state = self._transitions.first(self.settings.concepts)
        self.steps = [RulesAfter(name, n, state.rules) for n, name in enumerate(state.concepts)]
        self.change: ThresholdChange | None = None

    def apply(self, decision: Decision) -> None:
        """Take a decision, or raise `PhenoloopError` and change nothing."""
        state = self._transitions.after(self.state, decision)
        self.change = None
        for name, old in self.state.concepts.items():
            if (new := state.concepts.get(name, old)) is old:
                continue
            if self._tunes(old, new.rule):
                new = replace(new, threshold=self._tuned(old, new.rule), tuned=True)
                state = state.storing(new)
            if new.threshold != old.threshold and not new.pinned:
                self.change = ThresholdChange(
                    concept=name, before=old.threshold, after=new.threshold
                )
        before, self.state = self.state, state
        named = decision.to if isinstance(decision, Rename) else decision.concept
        subject = state.concepts.get(named) or state.find(named)
        index = state.index(subject.name) if subject else None
        if subject and isinstance(decision, Rename):
            was = before.concept(decision.concept).name
            self.steps = [
                step._replace(concept=subject.name) if step.concept == was else step
                for step in self.steps
            ]
        self.steps.append(
            RulesAfter(subject.name if subject else decision.concept, index, state.rules)
        )

    def choice(self, name: str) -> Choice | None:
        """What the strategy would ask about one concept. A curator who answers on families gets
        a code of the best family."""
        if self._chosen is None or self._chosen[:2] != (self.state, name):
            concept = self.state.concepts[name]
            chosen = self.strategy.choose(self.state, concept)
            if chosen and self.state.by_family:
                column = leading_code(self.similarities.families, concept, chosen)
                if column is not None:
                    chosen = self.strategy.about(concept, chosen, column)
            self._chosen = self.state, name, chosen
        return self._chosen[2]

    def question(self) -> tuple[CuratedConcept, Choice | None]:
        """The concept in focus or, once its turn is over, the next that has a question."""
        state, most = self.state, self.settings.proposals or self.strategy.turn
        assert state.focus is not None
        concepts, first = list(state.concepts.values()), state.index(state.focus)
        for concept in [concepts[first]] if state.held else concepts[first:] + concepts[:first]:
            if (most is None or concept.turn < most) and (choice := self.choice(concept.name)):
                return concept, choice
        return concepts[first], None

    def accepting(self, concept: CuratedConcept, columns: list[int]) -> MatrixCount:
        """The concept's rule, were those codes accepted."""
        rule = concept.rule.adding(*columns)
        if not self._tunes(concept, rule):
            return rule
        return rule._replace(threshold=self._tuned(concept, rule))

    def _tunes(self, concept: CuratedConcept, rule: MatrixCount) -> bool:
        tunes = self.strategy.tunes_thresholds and self.data.labels is not None
        return tunes and not concept.pinned and rule.columns != concept.rule.columns

    def _tuned(self, concept: CuratedConcept, rule: MatrixCount) -> int:
        """Algorithm 1 tunes at c2y's present weights, and refits afterwards."""
        model = self.models.of(self.state.rules)
        return tuned_threshold(self.models, model, self.state.index(concept.name), rule)
