"""Diagnostics in the terminal."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from phenotype_services.cli.common import table

if TYPE_CHECKING:
    from phenotype_lib.diagnostics.diagnose import (
        DefinitionDiagnosis,
        DiagnosticsReport,
        Prevalence,
    )
    from phenotype_lib.diagnostics.drift import DefinitionDrift, Drift
    from phenotype_lib.diagnostics.impact import Impact
    from phenotype_lib.diagnostics.intervals import Interval
    from phenotype_lib.diagnostics.population import PopulationName

HIDDEN = "few"
MOST_OVERLAPS, NAME_WIDTH = 10, 60


def diagnosis_text(found: "DiagnosticsReport") -> str:
    where = population_text(found)
    return "\n\n".join(part for each in found["definitions"] for part in _diagnosis(each, where))


def _diagnosis(each: "DefinitionDiagnosis", where: str) -> Iterator[str]:
    yield f"{each['ref']} finds {_among(each)} in {where}."
    if groups := [
        (f"{g['by']} {g['group']}", *_counts(g, "patients", "found_patients"), g["prevalence"])
        for g in each["groups"]
    ]:
        yield table(("", "patients", "found", "prevalence"), groups)
    used = [code for code in each["codes"] if code["patients"] != 0]
    columns = {"patients": "patients", "lost_patients": "lost without it"}
    if any(code["gained_patients"] != 0 for code in used):
        columns["gained_patients"] = "gained without it"
    if used:
        keys = ("role", "code") if each["kind"] == "rule" else ("code",)
        rows = [(*map(c.get, keys), _short(c["name"]), *_counts(c, *columns)) for c in used]
        yield table((*keys, "name", *columns.values()), rows)
    if unused := len(each["codes"]) - len(used):
        yield f"No patient has {unused:,} of its {len(each['codes']):,} codes."
    if overlaps := [o for o in each["overlaps"] if o["patients"] != 0][:MOST_OVERLAPS]:
        rows = [
            (o["ref"], *_counts(o, "patients"), o["share"], o["share_of_other"]) for o in overlaps
        ]
        yield table(("overlaps with", "patients", "share of this", "share of that"), rows)


def drift_text(found: "Drift") -> str:
    return "\n\n".join(part for each in found["definitions"] for part in _drift(each, found))


def _drift(each: "DefinitionDrift", found: "Drift") -> Iterator[str]:
    verdict = f"is STALE. {' '.join(each['findings'])}" if each["stale"] else "shows no drift."
    lines = [f"{each['ref']} {verdict}"]
    for when, side in (each["prevalence"] or {}).items():
        days = f", {side['from']} to {side['to']}" if side["from"] else ""
        lines.append(f"  {when:8}{_among(side)} in {side['dataset']}{days}")
    if not each["periods"]:
        lines.append("  Only its codes were checked. Name older data with --against.")
    if each["vocabulary"] != found["vocabulary"]:
        lines.append(
            f"  Its vocabulary was {each['vocabulary']}, and is now {found['vocabulary']}."
        )
    yield "\n".join(lines)
    died = [(c, "" if c["beyond_chance"] else "may be chance") for c in each["died_out"]]
    for title, having, codes in (
        ("died out", "had it", died),
        ("left the vocabulary", "have it", [(c, "") for c in each["retired"]]),
        ("may belong", "have it", [(c, c["reason"]) for c in each["new_codes"]]),
    ):
        rows = [(c["code"], _short(c["name"]), *_counts(c, "patients"), why) for c, why in codes]
        if rows:
            yield table((title, "name", having, ""), rows)


def impact_text(impact: "Impact") -> str:
    """For exact counts."""
    lines = [f"On the cohort {impact['cohort']} ({impact['patients']:,} patients):"]
    if impact["after_patients"] is not None:
        lines.append(
            "  {before_patients:,} patients before and {after_patients:,} after: "
            "{gained_patients:,} gained, {lost_patients:,} lost".format(**impact)
        )
    for line in impact["models"]:
        refitted = ", fitted again" if line["refitted"] else ""
        lines.append(f"  {line['ref'] or 'A model of all concepts'}{refitted}:")
        metric = "validation " + {"auroc": "AUROC", "r2": "R²"}.get(line["metric"], line["metric"])
        weight = line["weight_before"], line["weight_after"]
        for what, pair in ((metric, (line["before"], line["after"])), ("its weight", weight)):
            if None not in pair:
                lines.append("    {} {:.3f} → {:.3f}".format(what, *pair))
        lines.append(
            "    the prediction rises for {raised_patients:,} patients and falls for "
            "{lowered_patients:,}".format(**line)
        )
    if weights := [(w["name"], w["before"], w["after"]) for w in impact["weights"]]:
        lines += ["", table(("weight of", "before", "after"), weights)]
    return "\n".join(lines)


def _among(counts: "Prevalence") -> str:
    share = "" if counts["prevalence"] is None else f" ({counts['prevalence']:.1%})"
    found, patients = count_text(counts["found_patients"]), count_text(counts["patients"])
    return f"{found} of {patients} patients{share}"


def population_text(named: "PopulationName") -> str:
    return f"the cohort {named['cohort']}" if named["cohort"] else f"the dataset {named['dataset']}"


def interval_text(figure: "Interval", style: str, level: str = "") -> str | None:
    if figure["lower"] is None or figure["upper"] is None:
        return None
    ends = f"({level}{figure['lower']:{style}} to {figure['upper']:{style}})"
    return ends if figure["estimate"] is None else f"{figure['estimate']:{style}} {ends}"


def count_text(count: int | None) -> str:
    return HIDDEN if count is None else f"{count:,}"


def _counts(row: Mapping[str, object], *keys: str) -> list[object]:
    return [HIDDEN if row[key] is None else row[key] for key in keys]


def _short(name: str | None) -> str | None:
    return f"{name[: NAME_WIDTH - 1]}…" if name and len(name) > NAME_WIDTH else name
