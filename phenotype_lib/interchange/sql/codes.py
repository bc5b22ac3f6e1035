"""The table of a query's code lists, with every spelling that ingest takes for each code."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product

from sqlglot import exp

from phenotype_lib.core.codes import SYSTEMS, WHO_ICD10, CodeError, canonical, respelled
from phenotype_lib.criteria import Events
from phenotype_lib.interchange.sql.expressions import sql
from phenotype_lib.interchange.sql.values import literal, values_step

_OTHER_NAMES = {"CPT4": ("CPT", "HCPCS"), "SNOMED": ("SNOMEDCT",)}


def code_key(system: exp.Expr, code: exp.Expr) -> exp.Expr:
    """Two columns, spelled as the table spells a code. A local code keeps its letter case."""
    standard = {*SYSTEMS, WHO_ICD10, *(name for names in _OTHER_NAMES.values() for name in names)}
    plain = sql("UPPER(TRANSLATE(:system, '-_ ', ''))", system=system)
    return sql(
        """CASE WHEN :is_standard THEN :plain || ':' || UPPER(TRIM(:code))
        ELSE TRIM(:system) || ':' || TRIM(:code) END""",
        is_standard=plain.isin(*sorted(map(str.upper, standard))),
        plain=plain,
        system=system,
        code=code,
    )


@lru_cache(maxsize=1 << 16)
def spellings(code: str) -> list[str]:
    """
    >>> spellings("ICD9CM:038.9"), spellings("ICD9CM:311")
    (['ICD9CM:038.9', 'ICD9CM:0389'], ['ICD9CM:311', 'ICD9CM:311.'])
    """
    code = respelled(code)
    system, _, text = code.partition(":")
    if system not in (*SYSTEMS, WHO_ICD10):
        return [code]
    texts = [text, text.replace(".", ""), f"{text}.", f"{text}X"]
    if system == "NDC":
        parts = text[:5], text[5:9], text[9:]
        texts += ["-".join(parts[:2]), f"{parts[0][1:]}-{parts[1]}"]
        texts += map("-".join, product(*((part, part[1:]) for part in parts)))
    found = []
    for name, written in product((system, *_OTHER_NAMES.get(system, ())), dict.fromkeys(texts)):
        with suppress(CodeError):
            if canonical(name, written) == code:
                found.append(f"{name}:{written}".upper())
    return found


def code_table(
    lists: Sequence[Events], names: Mapping[str, str], drugs: Mapping[str, Sequence[str]]
) -> str:
    """`VALUES` of a list's number and a spelling. A drug brings its packages and products along.
    What a list leaves out has the negative of its number."""
    holding: dict[str, list[str]] = {}
    for code, targets in sorted(drugs.items()):
        for target in targets:
            holding.setdefault(target, []).append(code)

    def remarks(codes: Sequence[str]) -> dict[str, str]:
        brought = {each: f"has {code}" for code in codes for each in holding.get(code, ())}
        return {code: names.get(code, "") for code in codes} | {
            code: remark for code, remark in brought.items() if code not in codes
        }

    found = []
    for number, events in enumerate(lists, 1):
        left_out = remarks(events.without)
        listed = {
            code: text for code, text in remarks(events.codes).items() if code not in left_out
        }
        found += [
            (", ".join(f"({n}, {literal(each)})" for each in spellings(code)), remark)
            for n, codes in ((number, listed), (-number, left_out))
            for code, remark in codes.items()
        ]
    return values_step("code_lists (list_id, code)", found or [("(0, '')", "no codes")])
