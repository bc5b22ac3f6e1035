"""The table of a query's code lists, with every spelling that ingest takes for each code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product

from sqlglot import exp

from phenotype_lib.core.codes import SYSTEMS, WHO_ICD10, CodeError, canonical, respelled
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
    lists: Sequence[Sequence[str]],
    names: Mapping[str, str],
    rolled_up: Mapping[str, Sequence[str]],
) -> str:
    """`VALUES` of a list's number and a spelling. A combination drug stands once for each of its
    ingredients on the list, since it is stored as that many events."""
    products: dict[str, list[str]] = {}
    for written, ingredients in sorted(rolled_up.items()):
        for ingredient in ingredients:
            products.setdefault(ingredient, []).append(written)

    def rows(number: int, code: str) -> Iterator[tuple[str, str]]:
        sources = [] if code in rolled_up else [(code, names.get(code, ""))]
        sources += [(product, f"has {code}") for product in products.get(code, ())]
        for source, remark in sources:
            yield ", ".join(f"({number}, {literal(s)})" for s in spellings(source)), remark

    found = [row for n, codes in enumerate(lists, 1) for code in codes for row in rows(n, code)]
    return values_step("code_lists (list_id, code)", found or [("(0, '')", "no codes")])
