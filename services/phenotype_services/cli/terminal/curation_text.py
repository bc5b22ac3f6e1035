"""A curation's view as text."""

from collections.abc import Iterator, Sequence
from itertools import count

from phenotype_lib.core.text import counted
from phenotype_lib.curation.view import (
    Branch,
    Code,
    ConceptView,
    CurationView,
    Decided,
    Family,
    Proposal,
    Relative,
)

FEATURES_SHOWN, RELATIVES_SHOWN = 8, 40


def view_text(view: CurationView) -> str:
    concept = next((each for each in view["concepts"] if each["name"] == view["focus"]), None)
    if concept is None:
        outcome = f" Outcome: {view['outcome']}." if view["outcome"] else ""
        return (
            f"{view['cohort']}: {patients(view['patients'])}.{outcome}\n"
            "Start with a concept: type c and its name, such as `c insomnia`."
        )
    lines = [*_rule(concept, FEATURES_SHOWN), ""]
    if moved := view["threshold_change"]:
        lines += ["The threshold of {concept} went from {before} to {after}.".format(**moved), ""]
    if view["complete"]:
        lines += [
            f"{concept['name']} looks complete: few patients seem missing. t shows its tree.",
            "",
        ]
    if not view["proposal"]:
        return "\n".join([*lines, f"No more questions on {concept['name']}."])
    return "\n".join([*lines, *_proposal(view["proposal"])])


def session_text(view: CurationView) -> str:
    """Every concept, with every verdict."""
    lines: list[str] = []
    for concept in view["concepts"]:
        lines += _rule(concept, None)
        others = [code for code in concept["codes"] if code["verdict"] != "accepted"]
        lines += [f"    {code['verdict']}: {named(code)}{_because(code)}" for code in others]
    if view["auc"] is not None:
        lines.append(f"Validation AUC {view['auc']:.3f}")
    return "\n".join(lines)


def tree_text(branches: Sequence[Branch]) -> str:
    """The undecided codes, numbered throughout."""
    lines, number = [], count(1)
    for branch in branches:
        if codes := [code for code in branch["members"] if code["ticked"] is not None]:
            lines.append(f"{branch['name']} ({branch['code']})")
            lines += [f"  {next(number):3}  [{' x'[bool(c['ticked'])]}] {named(c)}" for c in codes]
    return "\n".join(lines)


def undecided(family: Family) -> list[Relative]:
    codes = {*family["subject"]["codes"], *family["subject"]["absent"]}
    return [member for member in family["members"] if member["code"] in codes]


def numbered(codes: Sequence[Code]) -> str:
    return "\n".join(
        f"  {number:2}  {named(code)}, {patients(code['patients'])}"
        + (f"\n      {reason}" if (reason := code.get("reason")) else "")
        for number, code in enumerate(codes, 1)
    )


def named(code: Code | Proposal) -> str:
    return f"{code['name']} ({code['code']})" if code["name"] else str(code["code"])


def patients(number: int) -> str:
    return counted(number, "patient")


def _because(code: Decided) -> str:
    return f": {code['reason']}" if code["reason"] else ""


def _rule(concept: ConceptView, most: int | None) -> Iterator[str]:
    facts = [patients(concept["patients"])]
    if concept["odds_ratio"] is not None:
        facts.append(f"odds ratio {concept['odds_ratio']:.2f}")
    if concept["pinned"]:
        facts.append("threshold pinned")
    yield f"{concept['rule']}   ({', '.join(facts)})"
    features = [code for code in concept["codes"] if code["verdict"] == "accepted"]
    shown = features[-most:] if most else features
    if earlier := len(features) - len(shown):
        yield f"    {earlier:,} earlier, and"
    yield from (f"    {named(code)}{'' if most else _because(code)}" for code in shown)


def _proposal(proposal: Proposal) -> Iterator[str]:
    if proposal["kind"] == "code":
        yield f"Does this belong to {proposal['concept']}?"
        yield f"    {named(proposal)}"
        reach = f"{patients(proposal['patients'])}, {proposal['added_patients']:,} of them new"
    else:
        yield f"Change the threshold of {proposal['concept']}?"
        yield f"    {proposal['name']}"
        reach = f"{patients(proposal['patients'])} would meet it"
    if lost := proposal["lost_patients"]:
        reach += f"; the concept would lose {lost:,}"
    yield f"    {proposal['reason']}"
    yield f"    {reach}."
    if effect := proposal["effect"]:
        change = "Odds ratio {odds_ratio_before:.2f} → {odds_ratio_after:.2f}"
        if effect["auc_after"] is not None:
            change += "; validation AUC {auc_before:.3f} → {auc_after:.3f}"
        yield f"    {change.format(**effect)}."
    if (family := proposal["family"]) and len(undecided(family)) > 1:
        yield from _family(family)


def _family(family: Family) -> Iterator[str]:
    name, code = family["name"], family["code"]
    title = name if name.endswith(code.partition(":")[2]) else f"{name} ({code})"
    lead = "Take its whole family?" if family["offered"] else "Its family:"
    codes = undecided(family)
    yield (
        f"    {lead} {title}: {len(codes):,} undecided codes, "
        f"which would add {patients(family['added_patients'])}."
    )
    if absent := family["absent_codes"]:
        yield f"    This dataset lacks {absent:,} of them."
    if family["offered"]:
        yield from (f"    {line}" for line in numbered(codes[:RELATIVES_SHOWN]).split("\n"))
        if more := len(codes[RELATIVES_SHOWN:]):
            yield f"        and {more:,} more: o lists them all"
