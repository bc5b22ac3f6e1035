"""The tree around a concept's codes, in both ICD versions: the last screen of its curation."""

from collections import defaultdict

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.session_context import SessionContext
from phenotype_lib.curation.view import Branch, TreeCode

LIKELY = 0.5


def branches(
    context: SessionContext, concept: CuratedConcept, chances: Array | None
) -> list[Branch]:
    """The category of each accepted code, and of its GEM counterparts.

    A code that this screen accepted leads nowhere, or the concept would creep along the GEMs.
    """
    judged = concept.judgements
    own = [code for code in concept.codes("accepted") if judged[code].origin != "tree"]
    linked = [code for found in context.counterparts(own).values() for code in found]
    members = context.categories([*own, *linked])
    undecided = [code for codes in members.values() for code in codes if concept.is_open(code)]
    likely = _likely(context, concept, chances, undecided)
    return [
        Branch(
            code=node,
            name=context.family_name(node),
            members=[
                TreeCode(
                    **shown,
                    verdict=judged[code].verdict if code in judged else None,
                    ticked=code in likely if concept.is_open(code) else None,
                )
                for code, shown in zip(codes, context.shown(codes), strict=True)
            ],
        )
        for node, codes in sorted(members.items())
    ]


def _likely(
    context: SessionContext, concept: CuratedConcept, chances: Array | None, undecided: list[str]
) -> set[str]:
    """By its chance; without one, by most of its counterparts; a heading, by all its codes."""
    columns, accepted = context.data.columns, set(concept.codes("accepted"))
    likely = set()
    if chances is not None:
        likely = {c for c in undecided if c in columns and chances[columns[c]] >= LIKELY}
    belonging = accepted | likely
    unrated = [code for code in undecided if chances is None or code not in columns]
    for code, others in context.counterparts(unrated).items():
        if sum(other in belonging for other in others) > LIKELY * len(others):
            likely.add(code)
    below = defaultdict(list)
    for code, line in context.lines([*concept.judgements, *undecided]).items():
        below[line[0] if line else ""].append(code)
    for code in sorted(below.keys() & set(unrated), key=len, reverse=True):
        if all(child in likely or child in accepted for child in below[code]):
            likely.add(code)
    return likely
