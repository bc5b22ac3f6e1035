"""Chooses the family to show beside a proposed code, and whether to ask about it whole."""

from dataclasses import dataclass

from phenotype_lib.code_similarity.families import Families
from phenotype_lib.curation.concept import CuratedConcept
from phenotype_lib.curation.strategy import Choice

LIKELY_ON_AVERAGE, LIKELY_EACH = 0.75, 0.4
FEWEST_CODES = 3


@dataclass(frozen=True)
class FamilyOffer:
    node: str
    members: list[int]
    open_members: list[int]
    offered: bool


def family_offer(families: Families, concept: CuratedConcept, choice: Choice) -> FamilyOffer | None:
    """The widest family that is likely to belong whole, else the code's nearest."""
    data, offers = families.data, []
    for node in families.above(choice.code or "") if choice.code in data.columns else []:
        members = families.members[node]
        undecided = [column for column in members if concept.is_open(data.codes[column])]
        offered = (
            choice.chances is not None
            and len(undecided) >= FEWEST_CODES
            and not set(members) & set(concept.verdicts.rejected)
            and choice.chances[undecided].mean() >= LIKELY_ON_AVERAGE
            and choice.chances[undecided].min() >= LIKELY_EACH
        )
        offers.append(FamilyOffer(node, members, undecided, bool(offered)))
    return next((o for o in reversed(offers) if o.offered), offers[0] if offers else None)
