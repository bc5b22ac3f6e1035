"""What a session's answers could give away beyond the counts and estimates that are gated."""

from typing import Any, TypeVar, cast

from phenotype_lib.core.codes import SYSTEMS
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.curation.view import Branch, Family, Proposal, View
from phenotype_lib.disclosure.readers import HOLDS_ID
from phenotype_services.web.small_cell_suppression import callers_gate, callers_reader

Record = TypeVar("Record")

DECIMALS = 3
_NO_REASON = "The reason is withheld: it may quote a code that few patients have."


def coarsened(answer: Record) -> Record:
    """With figures rounded, and without the rare local codes in its lists."""
    gate = callers_gate()

    def coarse(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: coarse(item) for key, item in value.items()}
        if isinstance(value, list):
            return [coarse(item) for item in value if not _is_rare_local_code(item, gate)]
        # With all their digits, an AUC and an odds ratio can be solved for the counts behind them.
        return round(value, DECIMALS) if isinstance(value, float) else value

    return answer if gate == EXACT else coarse(answer)


def with_outcome_covered(view: Record) -> Record:
    """A library cohort's outcome lists every code that its patterns matched."""
    said = cast(dict[str, object], view)
    wording = {key: said[key] for key in ("outcome", "predicts") if key in said}
    return cast(Record, said | callers_reader().without_rare_codes(wording))


def withhold_reasons_and_effect(view: View) -> None:
    """A version's reasons may name a patient, and a proposal's may quote a rare local code."""
    if (gate := callers_gate()) == EXACT:
        return
    decided = [each for concept in view["concepts"] for each in concept["codes"]]
    reasons = {each["reason"] for each in decided if each["reason"]}
    with_ids = callers_reader().disclosure.with_ids(reasons) if reasons else ()
    for each in decided:
        if each["reason"] in with_ids:
            each["reason"] = HOLDS_ID
    if proposal := view["proposal"]:
        if any(
            _is_rare_local_code(each, gate) for each in decided if each["verdict"] == "accepted"
        ):
            proposal["reason"] = _NO_REASON
        if _moves_few_patients(proposal, gate):
            proposal["effect"] = None
        if proposal["family"]:
            proposal["family"] = _listed_family(proposal["family"], gate)


def listed_branches(branches: list[Branch]) -> list[Branch]:
    """A rare local code with no parent is a branch of its own, and would be named by it."""
    gate = callers_gate()
    return [b for b in branches if not all(_is_rare_local_code(m, gate) for m in b["members"])]


def _listed_family(family: Family, gate: Gate) -> Family | None:
    """An answer neither names nor covers the codes that the caller is not shown."""
    hidden = {each["code"] for each in family["members"] if _is_rare_local_code(each, gate)}
    codes = [code for code in family["subject"]["codes"] if code not in hidden]
    if family["open_codes"] and not codes:
        return None
    family["subject"]["codes"], family["open_codes"] = codes, len(codes)
    return family


def _moves_few_patients(proposal: Proposal, gate: Gate) -> bool:
    """The way in which a few patients move the model tells their outcome."""
    cell = proposal["effect"]["cell_patients"] if proposal["effect"] else None
    moved = proposal["added_patients"] + proposal["lost_patients"]
    return gate.hides(moved) or gate.hides(cell or 0)


def _is_rare_local_code(item: Any, gate: Gate) -> bool:
    """A local code may be any text that a clerk typed, such as a patient's name."""
    code = isinstance(item, dict) and "patients" in item and item.get("code", item.get("feature"))
    is_local = code and item.get("kind", "code") == "code" and code.partition(":")[0] not in SYSTEMS
    if not is_local:
        return False
    # A question's count is of the training part, and its code may be some other patient's.
    return gate.hides(item["patients"] or ("feature" in item))
