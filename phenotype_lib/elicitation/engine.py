"""Elicitation as a kind of session. `view_records` documents its decisions and its view."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.cohort import cohort_by_id
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.elicitation import view_records
from phenotype_lib.elicitation.answers import Answers, ExpertAnswer
from phenotype_lib.elicitation.cautions import NOT_CONVERGED, NOT_HELPING, are_helping
from phenotype_lib.elicitation.decisions import Decision, Saving, Search, Settings
from phenotype_lib.elicitation.features import ElicitationData, Features, load_data, pinned_concepts
from phenotype_lib.elicitation.gaussian import Array, column_variance
from phenotype_lib.elicitation.methods import METHODS, ROUND
from phenotype_lib.elicitation.posterior import Posterior
from phenotype_lib.elicitation.training_data import Descriptors
from phenotype_lib.models.metrics import Z95
from phenotype_lib.models.model import BINARY, NUMERIC, Input, Model
from phenotype_lib.models.saving import save_model
from phenotype_lib.session.engine import Options, Saver
from phenotype_lib.session.parsing import parsed
from phenotype_lib.vocabulary.search import Searcher
from phenotype_lib.workspace import Workspace

WEIGHTS_SHOWN = 20
Snapshot = tuple[tuple[int, ExpertAnswer], ...]


def check_settings(workspace: Workspace, cohort_artefact: int, settings: Options) -> Options:
    chosen = parsed(Settings, settings, "session's settings")
    data = load_shared(workspace, cohort_artefact)
    pinned = [each.to_json() for each in pinned_concepts(workspace, data.cohort, chosen.concepts)]
    checked = chosen.model_dump() | {"pinned": pinned}
    Elicitation(data, checked)
    return checked


def load_shared(workspace: Workspace, cohort_artefact: int) -> ElicitationData:
    return load_data(workspace, cohort_by_id(workspace, cohort_artefact))


class Elicitation:
    """The model and the questions are functions of the answers alone, so a resumed session is
    the one that was left."""

    def __init__(self, data: ElicitationData, settings: Options) -> None:
        self.data, self.settings = data, Settings.model_validate(settings)
        self.method = METHODS[self.settings.method]
        training = data.labelled("train")
        self.features = Features(
            data,
            concepts=[Input.from_json(each) for each in self.settings.pinned],
            codes=self.settings.features,
            training_rows=len(training),
        )
        self.training = self.features.rows.take(training)
        self.training.require_learnable()
        self.validation = self.features.rows.take(data.labelled("valid"))
        self.columns = {key: column for column, key in enumerate(self.features.keys)}
        self._scores: dict[Snapshot, float | None] = {}
        self._fitted: tuple[Snapshot, Posterior] | None = None
        self._asked: tuple[Snapshot, dict[int, str]] | None = None
        self.reset()

    def reset(self) -> None:
        self.answers: dict[int, ExpertAnswer] = {}
        self.rounds: list[Snapshot] = [()]
        """The answers as each round began."""
        self.answered_in_round = 0

    def apply(self, decision: Options) -> None:
        checked = parsed(Decision, decision, "decision")
        answers = [
            (self._column(each.feature), ExpertAnswer(each.answer, each.strength or 2))
            for each in checked.answers
        ]
        for column, answer in answers:
            new = self.answers.pop(column, None) is None
            self.answers[column] = answer
            self.answered_in_round += new and checked.action == "answer"
            if self.answered_in_round == ROUND:
                self._begin_round()
        # A volunteered answer may settle one of the round's questions, and so may be its last.
        if self._round_may_be_over() and self._questions().keys() <= self.answers.keys():
            self._begin_round()

    def view(self) -> view_records.View:
        history = [
            view_records.Point(answers=len(answers), value=self._score(answers))
            for answers in self.rounds
        ]
        return view_records.View(
            outcome="binary" if self.training.binary else "numeric",
            predicts=self.data.outcome,
            training_patients=self.training.patients,
            features=len(self.columns),
            rare_codes=self.data.rare_codes,
            round=len(self.rounds),
            round_size=ROUND,
            questions=[self._shown(*question) for question in self._questions().items()],
            answered=[self._shown(column) for column in reversed(self.answers)],
            weights=self._weights(),
            validation=view_records.ValidationFigures(
                metric="auc" if self.training.binary else "r2",
                patients=self.validation.patients,
                before=history[0]["value"],
                now=self._score(_snapshot(self.answers)),
            ),
            history=history,
            helping=self._helping(),
            cautions=self._cautions(),
        )

    def query(self, name: str, arguments: Options) -> list[view_records.Question]:
        if name != "search":
            raise PhenoloopError(f"An elicitation has no query {name!r}. It has: search.")
        search = parsed(Search, arguments, "search")
        found = self._searcher.search(search.text, search.limit)
        return [self._shown(self.columns[key]) for key in found["code"]]

    def completed(self, decision: Options) -> Options:
        return decision

    def save(self, workspace: Workspace, saver: Saver, options: Options) -> list[str]:
        saving = parsed(Saving, options, "options")
        inputs = list(self.features.inputs)
        for column, answer in self.answers.items():
            inputs[column] = replace(inputs[column], note=f"The expert's answer: {answer}.")
        # Inputs that neither the data nor the expert said anything about are left out.
        weighed = (self.posterior.mean != 0) | (self._without_answers.mean != 0)
        kept = {column: each for column, each in enumerate(inputs) if weighed[column] or each.note}
        entry = save_model(
            workspace,
            name=saving.name or self.data.cohort.name,
            model=_model(self.posterior, kept),
            without_answers=_model(self._without_answers, kept),
            cohort=self.data.cohort,
            standard_errors=self._errors[list(kept)].tolist(),
            cautions=self._cautions(),
            user=saver.user,
            notes=saving.notes,
            origin={
                "session": saver.session,
                "method": self.settings.method,
                "answers": len(self.answers),
            },
            on_conflict=saver.on_conflict,
        )
        return [entry.name]

    @property
    def posterior(self) -> Posterior:
        return self._fit(_snapshot(self.answers))

    @property
    def _errors(self) -> Array:
        return self.posterior.weights[1] * self.training.widening

    @cached_property
    def descriptors(self) -> Descriptors:
        return self.features.descriptors(np.flatnonzero(self.data.patients["split"] == "train"))

    @cached_property
    def _without_answers(self) -> Posterior:
        return self.method.fit(self.training, self.descriptors, {})

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(pl.DataFrame({"code": self.features.keys, "name": self.features.names}))

    def _column(self, feature: str) -> int:
        if feature not in self.columns:
            raise PhenoloopError(f"{feature!r} is not a feature of this session. Search for it.")
        return self.columns[feature]

    def _begin_round(self) -> None:
        self.rounds.append(_snapshot(self.answers))
        self.answered_in_round = 0

    def _round_may_be_over(self) -> bool:
        begun = len(self.rounds[-1])
        return len(self.answers) - begun >= max(min(ROUND, len(self.columns) - begun), 1)

    def _questions(self) -> dict[int, str]:
        """The round's features, each with its reason."""
        if not self._asked or self._asked[0] != self.rounds[-1]:
            known, descriptors = dict(self.rounds[-1]), self.descriptors
            asked = self.method.ask(self.training, descriptors, known, self.settings.seed).tolist()
            reasons = self.method.reasons(asked, descriptors, known, self.features.names)
            self._asked = self.rounds[-1], dict(zip(asked, reasons, strict=True))
        return self._asked[1]

    def _fit(self, answers: Snapshot) -> Posterior:
        if not answers:
            return self._without_answers
        if not self._fitted or self._fitted[0] != answers:
            self._fitted = answers, self.method.fit(self.training, self.descriptors, dict(answers))
        return self._fitted[1]

    def _score(self, answers: Snapshot) -> float | None:
        if self.validation.patients < Gate().minimum:
            return None
        if answers not in self._scores:
            prediction = self._fit(answers).predict(self.validation.x)
            self._scores[answers] = self.validation.score(prediction)
        return self._scores[answers]

    def _helping(self) -> bool | None:
        if len(self.answers) < min(ROUND, len(self.columns)):
            return None
        return are_helping(self.posterior, self._without_answers, self.training, self.validation)

    def _cautions(self) -> list[str]:
        applies = {
            NOT_HELPING: self._helping() is False,
            NOT_CONVERGED: not self.posterior.converged,
        }
        return [text for text, holds in applies.items() if holds]

    def _shown(self, column: int, reason: str = "") -> view_records.Question:
        answer = self.answers.get(column)
        return view_records.Question(
            feature=self.features.keys[column],
            kind=self.features.inputs[column].kind,
            name=self.features.names[column],
            patients=int(self.training.holders[column]),
            reason=reason,
            answer=answer.reply if answer else None,
            strength=answer.strength if answer and answer.sign else None,
        )

    def _weights(self) -> list[view_records.Weight]:
        mean, sd = self.posterior.weights[0], self._errors
        influence = np.abs(mean) * np.sqrt(column_variance(self.training.x))
        largest = np.argsort(-influence, kind="stable")[:WEIGHTS_SHOWN].tolist()
        return [
            view_records.Weight(
                **self._shown(column),
                cell_patients=self.training.smallest_cells[column],
                weight=float(mean[column]),
                low=float(mean[column] - Z95 * sd[column]),
                high=float(mean[column] + Z95 * sd[column]),
            )
            for column in largest
        ]


open_engine = Elicitation


def _snapshot(answers: Answers) -> Snapshot:
    return tuple(sorted(answers.items(), key=lambda item: item[0]))


def _model(posterior: Posterior, inputs: dict[int, Input]) -> Model:
    mean = posterior.weights[0]
    return Model(
        kind="elicited",
        outcome=BINARY if posterior.binary else NUMERIC,
        intercept=posterior.moderation * posterior.intercept,
        inputs=tuple(replace(each, weight=float(mean[column])) for column, each in inputs.items()),
        residual_sd=None if posterior.binary else posterior.typical_sd,
    )
