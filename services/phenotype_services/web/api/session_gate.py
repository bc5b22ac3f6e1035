"""What a session's answers could give away beyond their counts, which the gate covers anyway."""

from typing import Any

from phenotype_lib.core.codes import SYSTEMS
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.disclosure.readers import HOLDS_ID
from phenotype_services.web.fields import JSON
from phenotype_services.web.small_cell_suppression import callers_gate, callers_reader

DECIMALS = 3
_NO_REASON = "The reason is withheld: it may quote a code that few patients have."
_ESTIMATES = {"odds_ratio", "weight", "low", "high"}


def covered_view(view: JSON) -> JSON:
    gate = callers_gate()
    return view if gate == EXACT else _covered(_without_quotes(view, gate), gate)


def _without_quotes(view: JSON, gate: Gate) -> JSON:
    """A version's reasons may name a patient, and a proposal's may quote a rare local code."""
    decided = [each for concept in view.get("concepts", ()) for each in concept["codes"]]
    reasons = {each["reason"] for each in decided if each["reason"]}
    if reasons and (barred := callers_reader().disclosure.with_ids(reasons)):
        view = view | {
            "concepts": [
                concept | {"codes": [_without(barred, each) for each in concept["codes"]]}
                for concept in view["concepts"]
            ]
        }
    rare = (each for each in decided if _is_rare_local_code(each, gate))
    if view.get("proposal") and any(each["verdict"] == "accepted" for each in rare):
        view = view | {"proposal": view["proposal"] | {"reason": _NO_REASON}}
    return view


def _without(barred: set[str], decided: JSON) -> JSON:
    return decided | {"reason": HOLDS_ID} if decided["reason"] in barred else decided


def _covered(value: Any, gate: Gate) -> Any:
    if isinstance(value, dict):
        return {key: _covered(item, gate) for key, item in value.items()} | _withheld(value, gate)
    if isinstance(value, list):
        return [_covered(item, gate) for item in value if not _is_rare_local_code(item, gate)]
    # With all their digits, an AUC and an odds ratio can be solved for the counts behind them.
    return round(value, DECIMALS) if isinstance(value, float) else value


def _withheld(item: JSON, gate: Gate) -> JSON:
    """The way in which a few patients move the model tells their outcome."""
    if effect := item.get("effect"):
        counts = (item["added_patients"] + item["lost_patients"], effect["cell_patients"])
        return {"effect": None} if any(map(gate.hides, counts)) else {}
    counts = (item.get("patients") or 0, item.get("cell_patients") or 0)
    return dict.fromkeys(item.keys() & _ESTIMATES) if any(map(gate.hides, counts)) else {}


def _is_rare_local_code(item: Any, gate: Gate) -> bool:
    """A local code may be any text that a clerk typed, such as a patient's name."""
    code = isinstance(item, dict) and "patients" in item and item.get("code", item.get("feature"))
    is_local = code and item.get("kind", "code") == "code" and code.partition(":")[0] not in SYSTEMS
    return bool(is_local and gate.hides(item["patients"]))
