"""Carries a concept into the other ICD era: each GEM counterpart of its codes is a proposal."""

from phenotype_lib.core.codes import system_of
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.curation.strategy import Choice

_ICD = ("ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS")


def open_counterparts(context: SessionContext, concept: CuratedConcept) -> dict[str, str]:
    """Each counterpart that has no verdict, with the accepted code that leads to it.

    A code that was itself carried over leads nowhere, or the concept would creep along the GEMs.
    """
    sources = [
        code
        for code in concept.codes("accepted")
        if system_of(code) in _ICD and (concept.carrying is None or code in concept.carrying)
    ]
    return {
        target: source
        for source, targets in reversed(context.counterparts(sources).items())
        for target in targets
        if target not in concept.judgements
    }


def next_counterpart(context: SessionContext, concept: CuratedConcept) -> Choice | None:
    """The commonest first. Those that nobody here has come last, for the sake of other sites."""
    if concept.carrying is None or not (sources := open_counterparts(context, concept)):
        return None
    code = max(context.shown(sorted(sources)), key=lambda shown: shown["patients"])["code"]
    (source,) = context.shown([sources[code]])
    reason = f"The GEMs link it to {source['code']}"
    return Choice(f"{reason}, “{source['name']}”." if source["name"] else f"{reason}.", code)
