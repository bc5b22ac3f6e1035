"""Curation as a kind of session. `decisions` documents what goes in, and `view` what comes out."""

from collections.abc import Sequence

import numpy as np

from phenotype_lib.code_similarity.for_curation import load_for_curation
from phenotype_lib.code_similarity.loading import (
    data_without_patients,
    has_outcome,
)
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.cohort import cohort_by_id
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.curation.decisions import (
    DECISION,
    Add,
    Answer,
    Saving,
    Search,
    SeedsQuery,
    Settings,
    Start,
    TreeQuery,
)
from phenotype_lib.curation.missed_codes import with_missed_codes
from phenotype_lib.curation.presenting import Presenter
from phenotype_lib.curation.seeds import suggest_seeds
from phenotype_lib.curation.session import STRATEGIES, Curation, check_strategy
from phenotype_lib.curation.session_context import SessionContext, absent_matches
from phenotype_lib.curation.state import State, Transitions
from phenotype_lib.curation.surroundings import branches
from phenotype_lib.curation.uncounted import UncountedCodes
from phenotype_lib.curation.versions import save_concepts, start_from
from phenotype_lib.curation.view import Branch, Code, View
from phenotype_lib.session.engine import Decision, Options, Saver
from phenotype_lib.session.parsing import parsed
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace


def check_settings(workspace: Workspace, cohort_artefact: int, settings: Options) -> Options:
    chosen = parsed(Settings, settings, "session's settings")
    cohort = cohort_by_id(workspace, cohort_artefact)
    cohort.counts(0)  # refuses a cohort that was built for scoring alone
    check_strategy(chosen.strategy, STRATEGIES, has_outcome=has_outcome(cohort))
    starts = [start_from(workspace, name) for name in chosen.versions]
    starts = with_missed_codes(workspace, starts) if chosen.missed else starts
    data, vocabulary = data_without_patients(cohort), load_vocabulary(workspace, cohort.dataset)
    for start in chosen.concepts:
        absent = start.absent or absent_matches(data, vocabulary, start.codes)
        starts.append(start.model_copy(update={"absent": absent}))
    uncounted = UncountedCodes.of(cohort.dataset.codings)
    for concept in Transitions(data, chosen.unit).first(starts).concepts.values():
        uncounted.refuse(concept.name, concept.codes("accepted"), concept.codes("rejected"))
    return chosen.model_copy(update={"concepts": starts}).model_dump()


def load_shared(workspace: Workspace, cohort_artefact: int) -> SessionContext:
    cohort = cohort_by_id(workspace, cohort_artefact)
    data = load_for_curation(workspace, cohort)
    # Counts are small, and the matrix is held twice while it is copied to the sessions' store.
    counts = data.counts
    counts.data = counts.data.astype(np.min_scalar_type(counts.data.max(initial=0)))
    similarities = Similarities.of(data)
    vocabulary = load_vocabulary(workspace, cohort.dataset)
    uncounted = UncountedCodes.of(cohort.dataset.codings)
    return SessionContext(cohort.name, similarities, vocabulary, uncounted)


def open_engine(shared: SessionContext, settings: Options) -> "CurationEngine":
    return CurationEngine(shared, parsed(Settings, settings, "session's settings"))


class CurationEngine:
    def __init__(self, context: SessionContext, settings: Settings) -> None:
        self.context = context
        starts = [
            Start.model_validate(self._with_absent(each.model_dump())) for each in settings.concepts
        ]
        settings = settings.model_copy(update={"concepts": starts})
        self.session = Curation(context.similarities, settings)
        self._presenter = Presenter(context, self.session)

    def reset(self) -> None:
        self.session.reset()

    def completed(self, decision: Decision) -> Decision:
        """Only a new decision comes here, so a logged one is never refused."""
        decision, uncounted = self._with_absent(decision), self.context.uncounted
        if uncounted and len(uncounted.names) and decision.get("action") in ("start", "add"):
            known = parsed(DECISION, decision, "decision")
            state = State() if isinstance(known, Start) else self.session.state
            after = Transitions(self.context.data, self.session.settings.unit).after(state, known)
            concept = after.concept(known.concept)
            uncounted.refuse(concept.name, concept.codes("accepted"), concept.codes("rejected"))
        return decision

    def _with_absent(self, decision: Decision) -> Decision:
        """Logs and settings that name no absent codes get them from today's vocabulary."""
        if decision.get("absent") or not (decision.get("family") or decision.get("codes")):
            return decision
        if decision.get("family") and "absent" in decision:
            return decision
        known, context, absent = parsed(DECISION, decision, "decision"), self.context, []
        if isinstance(known, Start | Add):
            absent = absent_matches(context.data, context.vocabulary, known.codes)
        elif isinstance(known, Answer) and known.family and known.action != "skip":
            absent = context.absent_relatives(known.family)
        return decision | {"absent": absent} if absent else decision

    def apply(self, decision: Decision) -> None:
        self.session.apply(parsed(DECISION, self._with_absent(decision), "decision"))

    def view(self) -> View:
        return self._presenter.view()

    def query(self, name: str, arguments: Options) -> Sequence[Code] | Sequence[Branch]:
        if name == "search":
            search = parsed(Search, arguments, "search")
            return self.context.search(search.text, search.limit)
        if name == "seeds":
            limit = parsed(SeedsQuery, arguments, "request for seeds").limit
            return suggest_seeds(self.context, self.session, limit)
        if name == "tree":
            concept = self.session.state.concept(parsed(TreeQuery, arguments, "request").concept)
            choice = self.session.choice(concept.name)
            return branches(self.context, concept, choice.chances if choice else None)
        raise PhenoloopError(f"A curation has no query {name!r}. It has: search, seeds, tree.")

    def save(self, workspace: Workspace, saver: Saver, options: Options) -> list[str]:
        saving, state = parsed(Saving, options, "options"), self.session.state
        names = state.concepts if saving.concepts is None else saving.concepts
        concepts = list(dict.fromkeys(map(state.concept, names)))
        return save_concepts(workspace, self.context, concepts, saver, saving.notes)
