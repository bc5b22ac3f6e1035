"""Begins a session with the codes that a validation found among the missed cases."""

from phenotype_lib import library
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.decisions import Start
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.curation.strategy import Choice
from phenotype_lib.library.evidence import VALIDATION
from phenotype_lib.workspace import Workspace


def with_missed_codes(workspace: Workspace, starts: list[Start]) -> list[Start]:
    """Each library entry gets those of its last validation."""
    if not starts:
        raise PhenoloopError("--missed needs a validated concept. Name it with --from.")
    found = []
    for start in starts:
        entry = library.get(workspace, start.based_on or start.concept, or_draft=True)
        if not (validations := library.attachments(workspace, entry, kind=VALIDATION)):
            raise PhenoloopError(
                f"{entry.ref} has no validation here. Run `phenoloop library validate` first."
            )
        codes = validations[-1].content["missed_codes"]
        found.append(start.model_copy(update={"missed_codes": codes}))
    return found


def next_missed_code(context: SessionContext, concept: CuratedConcept) -> Choice | None:
    for code in concept.start.missed_codes if concept.start else ():
        if code not in concept.judgements and code in context.data.columns:
            return Choice("It is commoner among the missed cases than among non-cases.", code)
    return None
