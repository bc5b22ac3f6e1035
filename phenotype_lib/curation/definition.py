"""A concept's definition, where its list holds lab results beside codes."""

from collections import defaultdict
from collections.abc import Iterable

from phenotype_lib.code_similarity.lab_results import RESULTS, result_code, split_result
from phenotype_lib.criteria import Count, Group, Phenotype
from phenotype_lib.criteria.events import Events
from phenotype_lib.criteria.nodes import ANY
from phenotype_lib.criteria.wording import beside_codes


def definition_of(codes: Iterable[str], threshold: int, unit: str) -> Phenotype:
    """A concept or, with results, a rule: any of a count of codes, and of each kind of result."""
    lists = defaultdict(list)
    for side, code in map(split_result, codes):
        lists[side].append(code)
    if not any(lists):
        return Count.of(lists[""], threshold, unit)
    tests = {"": ()} | {side: (result.test,) for side, result in RESULTS.items()}
    parts = [Events(tuple(lists[side]), where=where) for side, where in tests.items()]
    return Group(tuple(Count(each, threshold, unit=unit) for each in parts if each.codes), *ANY)


def as_list(definition: Phenotype) -> Count | None:
    """The codes, results among them, that `definition_of` would make this of, if any would."""
    if isinstance(definition, Count):
        return definition
    sides: dict[object, str] = {(result.test,): side for side, result in RESULTS.items()}
    if not (counts := [part for part in definition.parts if isinstance(part, Count)]):
        return None
    codes = [result_code(sides.get(n.events.where, ""), code) for n in counts for code in n.codes]
    threshold, unit = max(counts[0].least, 1), counts[0].unit
    same = definition_of(codes, threshold, unit) == definition
    return Count.of(codes, threshold, unit) if same else None


def in_words(listed: Count) -> str:
    """
    >>> in_words(Count.of(["local:a", "local:b", "above-range:LOINC:4548-4"], 2))
    'any of its 2 codes (on 2 or more days), or its lab result, above its normal range (on 2 or more days)'
    """  # noqa: E501
    texts = []
    for side in ("", *RESULTS):
        if codes := [code for code in listed.codes if split_result(code)[0] == side]:
            text = beside_codes(listed.with_codes(codes))
            if side:
                noun = "codes" if codes[1:] else "code"
                result = f"lab result{noun[4:]}"
                text = text.replace(noun, f"{result}, {RESULTS[side].phrase}", 1)
            texts.append(text)
    return ", or ".join(texts) or beside_codes(listed)
