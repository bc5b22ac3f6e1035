"""Turns a curation into the JSON of `view`."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from phenotype_lib.code_similarity.curation_data import TRAIN, VALID
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.curation import view as shapes
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.definition import in_words
from phenotype_lib.curation.gem_crosswalk import next_counterpart, open_counterparts
from phenotype_lib.curation.missed_codes import next_missed_code
from phenotype_lib.curation.offers import FamilyOffer, family_offer
from phenotype_lib.curation.pattern_models import PatternModel, Rules
from phenotype_lib.curation.session import Curation, RulesAfter
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.curation.strategy import Choice
from phenotype_lib.models.figure import odds_ratio


class Presenter:
    """Keeps the figures of past states, so that an undo refits nothing."""

    def __init__(self, context: SessionContext, session: Curation) -> None:
        self.context, self.session, self.data = context, session, context.data
        self._figures = lru_cache(10_000)(self._figures_of)
        self._decided = lru_cache(100)(self._decided_in)
        self._family_name = lru_cache(1000)(context.family_name)
        self._relatives = lru_cache(20)(context.relatives)
        self._history: list[tuple[RulesAfter, shapes.Point]] = []

    def view(self) -> shapes.View:
        session, state = self.session, self.session.state
        history = self._points()
        concept = state.concepts[state.focus] if state.focus else None
        choice = next_counterpart(self.context, concept) if concept else None
        if concept and not choice:
            choice = next_missed_code(self.context, concept)
        if concept and not choice:
            concept, choice = session.question()
        model = session.models.of(state.rules)
        patients, _, auc = self._figures(state.rules)
        return shapes.View(
            strategy=session.settings.strategy,
            outcome=self.data.outcome,
            patients=self.data.owners.total(self.data.size),
            focus=concept.name if concept else None,
            proposal=self._proposal(model, concept, choice) if concept and choice else None,
            complete=bool(choice and choice.complete),
            can_carry_over=bool(
                concept and concept.carrying is None and open_counterparts(self.context, concept)
            ),
            concepts=[
                self._concept(each, patients[index], model, index)
                for index, each in enumerate(state.concepts.values())
            ],
            auc=auc,
            threshold_change=session.change,
            history=history,
        )

    def _points(self) -> list[shapes.Point]:
        steps, history = self.session.steps, self._history
        if history and (len(history) > len(steps) or history[-1][0] is not steps[len(history) - 1]):
            history.clear()  # the log was replayed
        for step in steps[len(history) :]:
            patients, covered, auc = self._figures(step.rules)
            point = shapes.Point(
                decision=max(len(history) + 1 - len(self.session.settings.concepts), 0),
                concept=step.concept,
                patients=0 if step.place is None else patients[step.place],
                covered_patients=covered,
                auc=auc,
            )
            history.append((step, point))
        return [point for _, point in history]

    def _figures_of(self, rules: Rules) -> tuple[list[int], int, float | None]:
        """Each concept's patients, those who have any, and the validation AUC."""
        model = self.session.models.of(rules)
        patients = [self.data.owners.count(holds) for holds in model.holds]
        covered = model.covered()
        if covered and self.data.owners.repeat:
            covered = self.data.owners.count(np.logical_or.reduce(model.holds))
        return patients, covered, self._auc(model)

    def _auc(self, model: PatternModel) -> float | None:
        # An AUC on a handful of patients would give their outcomes away.
        if self._validation_patients < Gate().minimum:
            return None
        auc = model.auc(VALID)
        return auc and round(auc, 5)

    @cached_property
    def _validation_patients(self) -> int:
        if (labels := self.data.labels) is None:
            return 0
        return self.data.owners.count((self.data.split == VALID) & (labels >= 0))

    def _odds_ratio(self, model: PatternModel, index: int) -> float | None:
        if self.data.labels is None:
            return None
        return float(f"{odds_ratio(model.fit.weights[index]):.4g}")

    @cached_property
    def _training(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Who is a labelled training patient, and who of those has the outcome."""
        if (labels := self.data.labels) is None:
            return None
        training = self.data.split == TRAIN
        return training & (labels >= 0), training & (labels == 1)

    def _smallest_cell(self, *flags: np.ndarray) -> int | None:
        if not (groups := self._training):
            return None
        cells = (self.data.owners.smallest_cell(groups[0], each, groups[1]) for each in flags)
        return min(filter(None, cells), default=0)

    def _concept(
        self, concept: CuratedConcept, patients: int, model: PatternModel, index: int
    ) -> shapes.ConceptView:
        return shapes.ConceptView(
            name=concept.name,
            rule=f"{concept.name}: {in_words(concept.listed)}",
            threshold=concept.threshold,
            unit=concept.unit,
            pinned=concept.pinned,
            based_on=concept.based_on,
            patients=patients,
            odds_ratio=self._odds_ratio(model, index),
            cell_patients=self._smallest_cell(model.holds[index]),
            asked=concept.asked,
            accepted_codes=len(concept.listed.codes),
            codes=self._decided(concept),
        )

    def _decided_in(self, concept: CuratedConcept) -> list[shapes.Decided]:
        shown = self.context.shown(list(concept.judgements))
        return [
            shapes.Decided(**code, verdict=each.verdict, origin=each.origin, reason=each.reason)
            for code, each in zip(shown, concept.judgements.values(), strict=True)
        ]

    def _proposal(
        self, model: PatternModel, concept: CuratedConcept, choice: Choice
    ) -> shapes.Proposal:
        index = self.session.state.index(concept.name)
        subject = shapes.Subject(concept=concept.name)
        if choice.code is None:
            offered = replace(concept, threshold=choice.threshold or 1)
            rule, subject["threshold"] = offered.rule, offered.threshold
            name: str | None = f"Require {in_words(offered.listed)}"
        else:
            rule = self.session.accepting(concept, self.data.columns_of([choice.code]))
            subject["code"] = choice.code
            (shown,) = self.context.shown([choice.code])
            name = shown["name"]
        after = self.session.models.trying(model, index, rule)
        had, has = model.holds[index], after.holds[index]
        offer = family_offer(self.context.similarities.families, concept, choice)
        columns = self.data.columns_of([choice.code or ""])
        # The way in which a rare code moves the model would tell its few patients' outcomes.
        has_effect = not choice.code or self.data.proposable[columns].any()
        return shapes.Proposal(
            kind="code" if choice.code else "threshold",
            concept=concept.name,
            subject=subject,
            code=choice.code,
            name=name,
            threshold=choice.threshold,
            reason=choice.reason,
            chance=choice.chance and round(choice.chance, 3),
            patients=shown["patients"] if choice.code else self.data.owners.count(has),
            added_patients=self.data.owners.count(has > had),
            lost_patients=self.data.owners.count(had > has),
            effect=self._effect(model, after, index) if has_effect else None,
            family=self._family(concept, offer, had) if offer else None,
        )

    def _effect(
        self, before: PatternModel, after: PatternModel, index: int
    ) -> shapes.Effect | None:
        ratio, ratio_after = self._odds_ratio(before, index), self._odds_ratio(after, index)
        if ratio is None or ratio_after is None:
            return None
        return shapes.Effect(
            auc_before=self._figures(before.rules)[2],
            auc_after=self._figures(after.rules)[2],
            odds_ratio_before=ratio,
            odds_ratio_after=ratio_after,
            cell_patients=self._smallest_cell(before.holds[index], after.holds[index]),
        )

    def _family(
        self, concept: CuratedConcept, offer: FamilyOffer, had: np.ndarray
    ) -> shapes.Family:
        data, judged = self.data, concept.judgements
        members = self._relatives(offer.node)
        recorded = [column for column in offer.open_members if column < data.recorded]
        codes = [data.codes[column] for column in recorded]
        absent = [m["code"] for m in members if not data.is_recorded(m["code"])]
        absent = [code for code in absent if code not in judged]
        grown = concept.rule.adding(*recorded)
        return shapes.Family(
            code=offer.node,
            name=self._family_name(offer.node),
            path=[self._family_name(node) for node in reversed(data.ancestors(offer.node))],
            members=[
                shapes.Relative(**each, verdict=judged[code].verdict if code in judged else None)
                for each in members
                for code in [each["code"]]
            ],
            open_codes=len(codes),
            absent_codes=len(absent),
            added_patients=self.data.owners.count(self.session.models.holds(grown) > had),
            offered=offer.offered,
            subject={
                "concept": concept.name,
                "family": offer.node,
                "codes": codes,
                "absent": absent,
            },
        )
