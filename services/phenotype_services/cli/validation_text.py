"""Validations in the terminal."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final

from phenotype_services.cli.common import table
from phenotype_services.cli.diagnostics_text import interval_text, population_text

if TYPE_CHECKING:
    from phenotype_lib.diagnostics.accuracy import Accuracy, Measures
    from phenotype_lib.diagnostics.validate import (
        DefinitionComparison,
        ValidatedDefinition,
        Validation,
    )
    from phenotype_lib.diagnostics.validation_results import Tables, ValidationResult

_KEYS: Final = ("sensitivity", "specificity", "ppv", "npv")
_TITLES = ("sensitivity", "specificity", "PPV", "NPV")
_CELLS: Final = ("true_positives", "false_positives", "false_negatives", "true_negatives")
_HELD_OUT = (
    "Intervals are 95%. The held-out patients are the test part, from which neither the codes here "
    "nor a session learn. Quote that row for a definition that was improved on this reference."
)


def validation_text(found: "Validation") -> str:
    where = population_text(found)
    parts = [f"{found['patients']:,} patients in {where}, of whom {found['cases']:,} are cases."]
    for each in found["definitions"]:
        parts += _definition(each, found["cohort"])
    parts += map(_comparison, found["comparisons"])
    if drawn := found["disagreements"]:
        parts.append(
            f"Drew {drawn['drawn_patients']:,} of the {drawn['patients']:,} training patients on "
            f"whom they disagree into {drawn['file']}."
        )
    elif found["comparisons"]:
        parts.append("--disagreements FILE draws a sample of the patients on whom they disagree.")
    return "\n\n".join([*parts, _HELD_OUT])


def results_text(results: Sequence["ValidationResult"]) -> str:
    return "\n\n".join(
        f"Validated on {each['date']}, "
        f"{'in the ' + each['population'] if each['population'] else 'at another site'}\n"
        + _tables(each)
        for each in results
    )


def _definition(each: "ValidatedDefinition", cohort: str | None) -> Iterator[str]:
    tp, fp, fn, tn = (each[key] for key in _CELLS)
    yield table((each["ref"], "cases", "non-cases"), [("found", tp, fp), ("not found", fn, tn)])
    yield _tables(each)
    if not each["missed_codes"]:
        return
    rows = [
        (c["code"], c["name"], c["patients"], c["share"], c["share_of_non_cases"])
        for c in each["missed_codes"]
    ]
    yield table(("among missed training cases", "name", "cases", "share", "of non-cases"), rows)
    if each["kind"] == "concept":
        step = shlex.join(["curate", cohort or "COHORT", "--from", each["ref"], "--missed"])
        yield f"To be asked about these codes: phenoloop {step}"


def _tables(tables: "Tables") -> str:
    rows: list[tuple[str, Accuracy]] = [("all", tables), ("held out", tables["held_out"])]
    rows += [(f"{each['by']} {each['group']}", each) for each in tables["groups"]]
    return table(
        ("", "TP", "FP", "FN", "TN", *_TITLES),
        [
            (name, *("few" if row[key] is None else row[key] for key in _CELLS), *_measures(row))
            for name, row in rows
        ],
    )


def _comparison(each: "DefinitionComparison") -> str:
    rows = [
        (
            name,
            *(row["only_first"], row["only_second"]),
            *_measures(row["difference"], "+.3f"),
            interval_text(row["kappa"], ".3f") or "-",
        )
        for name, row in (("all", each), ("held out", each["held_out"]))
    ]
    header = ("", "lost", "gained", *_TITLES, "kappa")
    return f"From {each['first']} to {each['second']}\n{table(header, rows)}"


def _measures(row: "Measures", style: str = ".3f") -> list[str]:
    return [interval_text(row[key], style) or "-" for key in _KEYS]
