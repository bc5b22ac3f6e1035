"""A session's state, and how each decision leads to the next."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.core.codes import expand, is_pattern, parse_entries, parse_entry, respelled
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.curation.concept import CuratedConcept, Judgement, MatrixCount, Verdicts
from phenotype_lib.curation.decisions import (
    MAX_CONCEPTS,
    Add,
    Answer,
    Decision,
    Give,
    Pin,
    Rename,
    Settle,
    Split,
    Start,
    Turn,
)
from phenotype_lib.curation.view import Origin, Verdict
from phenotype_lib.library.entries import entry_name

VERDICTS: dict[str, Verdict] = {"accept": "accepted", "reject": "rejected", "skip": "skipped"}


class AskedCode(NamedTuple):
    """A code as it stood when the curator was asked about it."""

    verdicts: Verdicts
    column: int
    taken: bool
    """Whether another concept had it."""


@dataclass(frozen=True, eq=False)
class State:
    concepts: Mapping[str, CuratedConcept] = field(default_factory=dict)
    focus: str | None = None
    held: bool = False
    """Whether the curator chose the focus, so that it stays even with nothing to ask."""
    questions: Mapping[tuple[str, str], AskedCode] = field(default_factory=dict)
    """By concept and code."""

    @cached_property
    def rules(self) -> tuple[MatrixCount, ...]:
        return tuple(concept.rule for concept in self.concepts.values())

    @property
    def by_family(self) -> bool:
        """Whether the curator has answered on a family, and so would have more such questions."""
        return any(concept.by_family for concept in self.concepts.values())

    def index(self, name: str) -> int:
        return list(self.concepts).index(name)

    def concept(self, name: str) -> CuratedConcept:
        if found := self.concepts.get(name) or self.find(name):
            return found
        raise PhenoloopError(f"This session has no concept {name!r}. Start it first.")

    def find(self, name: str) -> CuratedConcept | None:
        wanted = entry_name(name).casefold()
        return next((c for c in self.concepts.values() if c.name.casefold() == wanted), None)

    def taken(self, name: str, codes: int) -> Array:
        """For each of that many columns, whether another concept has accepted it."""
        taken = np.zeros(codes, bool)
        others = (concept for key, concept in self.concepts.items() if key != name)
        taken[[column for other in others for column in other.rule.columns]] = True
        return taken

    def storing(self, concept: CuratedConcept) -> "State":
        return replace(self, concepts={**self.concepts, concept.name: concept})

    def turning_to(self, concept: CuratedConcept, *, held: bool) -> "State":
        return replace(self.storing(concept), focus=concept.name, held=held)


class Transitions:
    """Checks a decision against a state and gives the next, without looking at any patient."""

    def __init__(self, data: CurationData, unit: str) -> None:
        self.data, self.unit = data, unit

    def first(self, starts: Iterable[Start]) -> State:
        state = State()
        for start in starts:
            state = state.storing(self._started(state, start))
        return replace(state, focus=next(iter(state.concepts), None))

    def after(self, state: State, decision: Decision) -> State:
        if isinstance(decision, Start):
            return state.turning_to(self._started(state, decision), held=True)
        concept = state.concept(decision.concept)
        match decision:
            case Answer():
                return self._answered(state, concept, decision)
            case Split(family=family):
                self._require_family(family)
                split = replace(concept, split=concept.split | {family}, by_family=True)
                return state.turning_to(_counted(split), held=False)
            case Settle():
                return state.turning_to(self._settled(concept, decision), held=True)
            case Give():
                return self._given(state, concept, decision)
            case Add(codes=codes, reason=reason, absent=absent):
                added = self._adding(concept, codes, "hand", reason, absent)
                return state.turning_to(added, held=True)
            case Rename():
                return _renamed(state, concept, entry_name(decision.to))
            case Pin(threshold=None):
                return state.storing(replace(concept, pinned=False, threshold_declined=False))
            case Pin(threshold=int(threshold)):
                tuned = concept.tuned and threshold == concept.threshold
                pinned = replace(concept, threshold=threshold, pinned=True, tuned=tuned)
                return state.storing(pinned)
        assert isinstance(decision, Turn)
        if decision.action == "drop":
            return _dropped(state, concept.name)
        if decision.action == "carry_over":
            concept = replace(concept, carrying=frozenset(concept.codes("accepted")))
        return state.turning_to(replace(concept, turn=0), held=True)

    def _started(self, state: State, start: Start) -> CuratedConcept:
        if state.find(start.concept):
            raise PhenoloopError(f"This session has a concept {start.concept!r} already.")
        if len(state.concepts) >= MAX_CONCEPTS:
            raise PhenoloopError(f"A session holds at most {MAX_CONCEPTS} concepts.")
        origin: Origin = "version" if start.based_on else "seed"
        concept = CuratedConcept(
            entry_name(start.concept),
            start.unit or self.unit,
            threshold=start.threshold or 1,
            pinned=start.threshold is not None,
            start=start if start.based_on else None,
        )
        rejected = map(self._entry, start.rejected)
        concept = concept.judging(self._judged(rejected, "rejected", origin))
        concept = self._adding(concept, start.codes, origin, None, start.absent)
        reasons = start.reasons
        explained = {c: j._replace(reason=reasons.get(c)) for c, j in concept.judgements.items()}
        return replace(concept, judgements=explained)

    def _adding(
        self,
        concept: CuratedConcept,
        written: list[str],
        origin: Origin,
        reason: str | None,
        absent: list[str],
    ) -> CuratedConcept:
        entries = [entry for text in written for entry in self._entries(text, origin)]
        if not entries:
            raise PhenoloopError("Give at least one code.")
        exact = [entry for entry in entries if not is_pattern(entry) or origin == "version"]
        patterns = [entry for entry in entries if is_pattern(entry) and origin != "version"]
        concept = concept.judging(self._judged(exact, "accepted", origin, reason))
        for pattern in patterns:
            matches = (
                *expand([pattern], self.data.dataset_codes).codes,
                *expand([pattern], absent).codes,
            )
            if not matches:
                raise PhenoloopError(
                    f"No code in this dataset or the vocabulary matches {pattern}."
                )
            matched = filter(concept.is_open, matches)
            concept = concept.judging(self._judged(matched, "accepted", origin, reason, pattern))
        return replace(concept, patterns=tuple(dict.fromkeys([*concept.patterns, *patterns])))

    def _answered(self, state: State, concept: CuratedConcept, answer: Answer) -> State:
        subjects = [answer.code, answer.family, answer.threshold]
        if subjects.count(None) != 2 or ((answer.codes or answer.absent) and answer.family is None):
            raise PhenoloopError("An answer is about one of: code, family, threshold.")
        if answer.unticked and (answer.family is None or answer.action != "accept"):
            raise PhenoloopError("Codes are unticked when a family is accepted.")
        verdict = VERDICTS[answer.action]
        if answer.code is not None:
            return self._on_code(state, concept, answer.code, verdict, answer.reason)
        if answer.threshold is not None:
            return state.turning_to(_on_threshold(concept, answer.threshold, verdict), held=False)
        judged = self._on_family(concept, answer, verdict)
        # The answer teaches as much as one on its commonest code.
        if new := sorted({*judged.tried} - {*concept.tried}):
            state = self._asked(state, concept, new[np.argmax(self.data.patients_per_code[new])])
        return state.turning_to(_counted(judged), held=False)

    def _asked(self, state: State, concept: CuratedConcept, column: int) -> State:
        taken = state.taken(concept.name, len(self.data.codes))[column]
        question = AskedCode(concept.verdicts, column, bool(taken))
        key = concept.name, self.data.codes[column]
        return replace(state, questions={**state.questions, key: question})

    def _on_family(
        self, concept: CuratedConcept, answer: Answer, verdict: Verdict
    ) -> CuratedConcept:
        assert answer.family is not None
        if not (answer.codes or answer.absent):
            self._require_family(answer.family)
        shown = map(self._code, answer.codes) if answer.codes else self._members(answer.family)
        codes = list(filter(concept.is_open, shown))
        codes += [c for c in map(self._code, answer.absent) if c not in concept.judgements]
        if not codes:
            raise PhenoloopError(f"Every code of {answer.family} has a verdict already.")
        unticked = dict.fromkeys(map(self._code, answer.unticked))
        if strays := unticked.keys() - {*codes}:
            raise PhenoloopError(f"{min(strays)} is not an undecided code of {answer.family}.")
        ticked = (code for code in codes if code not in unticked)
        judged = self._judged(ticked, verdict, "family", answer.reason, answer.family)
        judged |= self._judged(unticked, "rejected", "family", None, answer.family)
        return replace(concept.judging(judged), by_family=concept.by_family or verdict != "skipped")

    def _settled(self, concept: CuratedConcept, settle: Settle) -> CuratedConcept:
        """Like a family's verdict, it overrides none on a single code."""
        accepted, rejected = (
            list(filter(concept.is_open, map(self._code, codes)))
            for codes in (settle.codes, settle.unticked)
        )
        if both := {*accepted} & {*rejected}:
            raise PhenoloopError(f"{min(both)} is both ticked and unticked.")
        if not accepted and not rejected:
            raise PhenoloopError("Give at least one undecided code.")
        judged = self._judged(accepted, "accepted", "tree", settle.reason, "tree")
        return concept.judging(judged | self._judged(rejected, "rejected", "tree", None, "tree"))

    def _on_code(
        self, state: State, concept: CuratedConcept, text: str, verdict: Verdict, reason: str | None
    ) -> State:
        code = self._code(text)
        if earlier := concept.judgements.get(code):
            if earlier.verdict == verdict:  # only the reason is new, so the code keeps its place
                said = earlier.reason if reason is None else reason or None
                kept = {**concept.judgements, code: earlier._replace(reason=said)}
                return state.storing(replace(concept, judgements=kept))
            return state.storing(concept.judging(self._judged([code], verdict, "hand", reason)))
        if (column := self.data.columns.get(code)) is not None:
            state = self._asked(state, concept, column)
        judged = concept.judging(self._judged([code], verdict, "proposal", reason))
        return state.turning_to(_counted(judged), held=False)

    def _given(self, state: State, concept: CuratedConcept, give: Give) -> State:
        receiver = state.find(give.to) or self._started(
            state, Start(concept=give.to, codes=[give.code])
        )
        if receiver is concept:
            raise PhenoloopError("Name another concept, or accept the code here.")
        reason = give.reason or f"Belongs to {receiver.name}."
        state = self._on_code(state, concept, give.code, "rejected", reason)
        judged = self._judged([self._code(give.code)], "accepted", "given", give.reason)
        return state.storing(receiver.judging(judged))

    def _require_family(self, family: str) -> None:
        if self.data.tree.size(family) < 2:
            raise PhenoloopError(f"{family!r} is not a family of this dataset's code systems.")

    def _members(self, family: str) -> list[str]:
        """Those that the dataset has. A decision names the others, so that it replays the same."""
        columns = self.data.tree.columns_under(family)
        return [self.data.codes[column] for column in columns[columns < self.data.recorded]]

    def _entries(self, text: str, origin: Origin) -> list[str]:
        if text in self.data.columns:
            return [text]
        if origin == "version":  # its codes stay as they are, unless the data has today's spelling
            return [respelled(text) if respelled(text) in self.data.columns else text]
        return parse_entries(text)

    def _entry(self, text: str) -> str:
        return text if text in self.data.columns else parse_entry(text)

    def _code(self, text: str) -> str:
        if (code := self._entry(text)) not in self.data.columns and is_pattern(code):
            raise PhenoloopError(f"Answer on one code, or add {code} by hand.")
        return code

    def _judged(
        self,
        codes: Iterable[str],
        verdict: Verdict,
        origin: Origin,
        reason: str | None = None,
        through: str | None = None,
    ) -> dict[str, Judgement]:
        column_of, reason = self.data.columns.get, reason or None
        return {c: Judgement(column_of(c), verdict, origin, reason, through) for c in codes}


def _counted(concept: CuratedConcept) -> CuratedConcept:
    return replace(concept, asked=concept.asked + 1, turn=concept.turn + 1)


def _on_threshold(concept: CuratedConcept, threshold: int, verdict: Verdict) -> CuratedConcept:
    if verdict == "accepted":
        return replace(concept, threshold=threshold, tuned=True)
    if verdict == "rejected":
        return replace(concept, threshold_declined=True)
    return replace(concept, threshold_skipped=concept.rule)


def _renamed(state: State, concept: CuratedConcept, name: str) -> State:
    if state.find(name) not in (None, concept):
        raise PhenoloopError(f"This session has a concept {name!r} already.")
    new = {concept.name: name}
    concepts = [replace(c, name=name) if c is concept else c for c in state.concepts.values()]
    questions = {(new.get(key, key), code): q for (key, code), q in state.questions.items()}
    focus = name if state.focus == concept.name else state.focus
    return State({each.name: each for each in concepts}, focus, state.held, questions)


def _dropped(state: State, name: str) -> State:
    concepts = {key: concept for key, concept in state.concepts.items() if key != name}
    questions = {key: asked for key, asked in state.questions.items() if key[0] != name}
    focus = next(iter(concepts), None) if state.focus == name else state.focus
    return State(concepts, focus, state.held, questions)
