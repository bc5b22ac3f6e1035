"""Writes an entry as SQL: its patients or, for a model, every member's features and score."""

from collections.abc import Iterator

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import ALWAYS, Criterion, has_window, within
from phenotype_lib.criteria.wording import days_text, index_text
from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.interchange.sql.query import Query
from phenotype_lib.interchange.sql.target import Target
from phenotype_lib.interchange.sql.text import comment, indented, listed, literal, name
from phenotype_lib.interchange.writing import Export, Subject
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.wording import outline
from phenotype_lib.models.covariates import AGE_UNIT
from phenotype_lib.models.coverage_checks import require_in_window
from phenotype_lib.models.model import BINARY, CODE, COVARIATE, Input, Model

_AS_LISTED = "Drugs match as they are listed: no product counts as its ingredient."
_LARGEST_EXPONENT = 700  # PostgreSQL raises an error where a double would overflow


def write_sql(subject: Subject, target: Target) -> Export:
    entry = subject.entry
    query, select, about = (_scores if entry.kind == "model" else _patients)(entry, target)
    tables = query.described()
    has_drugs = any(code.startswith("RxNorm:") for code in all_codes(entry))
    drugs = [_AS_LISTED] if has_drugs and not target.rolled_up else []
    notices = [*_notices(entry, target, tables), *drugs]
    header = [
        f"{entry.ref}, a {entry.kind}, written by Phenoloop for DuckDB and PostgreSQL",
        f"hash {entry.hash}",
        "",
        *about,
        *drugs,
        "",
        "Reads:",
        *indented(tables),
    ]
    lines = [*map(comment, header), *query.with_clause(subject.names), *select]
    return Export("\n".join([*lines, "ORDER BY patient_id;", ""]), tuple(notices))


def _patients(entry: Entry, target: Target) -> tuple[Query, list[str], list[str]]:
    cohort = target.cohort
    days = cohort.days if cohort else ALWAYS
    if cohort:
        require_in_window(cohort, [Input.pinning(entry)])
    condition = within(entry.phenotype, days)
    indexed = cohort.index is not None if cohort else has_window(condition)
    _require_index(entry, [condition], indexed=indexed)
    query = Query(target, indexed=indexed)
    select = ["SELECT patient_id FROM facts", f"WHERE {query.holds(condition)}"]
    seen = "" if days == ALWAYS else f", seeing events {days_text(days)} from the index"
    who = f"members of the cohort {cohort.name}" if cohort else "patients"
    return query, select, [f"Selects the {who} with{seen}:", *indented(outline(entry.phenotype))]


def _scores(entry: Entry, target: Target) -> tuple[Query, list[str], list[str]]:
    model = Model.of(entry)
    if target.cohort:
        model.setting.require_same(entry.ref, target.cohort)
    days, indexed = model.setting.days, model.setting.index is not None
    query = Query(target, indexed=indexed)
    conditions = {each: within(each.phenotype, days) for each in model.inputs if each.phenotype}
    _require_index(entry, list(conditions.values()), indexed=indexed)
    flags = {
        each: f"CASE WHEN {query.holds(c)} THEN 1 ELSE 0 END" for each, c in conditions.items()
    }
    values = flags | {each: _covariate(each, query) for each in model.of_kind(COVARIATE)}
    terms = [f"+ {literal(float(each.weight))} * {value}" for each, value in values.items()]
    if weights := {each.name: float(each.weight) for each in model.of_kind(CODE)}:
        terms.append(f"+ {query.weighed(weights, days)}")
    result = "score AS prediction"
    if model.outcome == BINARY:
        bounded = f"GREATEST(LEAST(score, {_LARGEST_EXPONENT}), -{_LARGEST_EXPONENT})"
        result = f"1 / (1 + EXP(-{bounded})) AS probability"
    features = [f"{flag} AS {name(each.name)}" for each, flag in flags.items()]
    select = [
        "SELECT",
        *listed(["facts.patient_id", *features, result]),
        "FROM (",
        f"  SELECT *, {literal(float(model.intercept))}",
        *indented(indented(terms)),
        "  AS score FROM facts",
        ") AS facts",
    ]
    about = [
        "Gives each patient's features and score.",
        f"Index: {index_text(model.setting.index)}. It sees events {days_text(days)}.",
        "Unlike `phenoloop apply`, it does not check the data for missing code systems.",
    ]
    return query, select, about


def _covariate(each: Input, query: Query) -> str:
    typical = literal(float(each.typical))
    if each.name == "age":
        return f"(COALESCE({query.attribute('age')}, {typical}) - {typical}) / {AGE_UNIT}"
    return f"CASE {query.attribute('sex')} WHEN 'F' THEN 1 WHEN 'M' THEN 0 ELSE {typical} END"


def _require_index(entry: Entry, conditions: list[Criterion], *, indexed: bool) -> None:
    if not indexed and any(map(has_window, conditions)):
        raise PhenoloopError(
            f"{entry.ref} has a time window, and these patients have no index date to count it "
            "from. Use a cohort with an `index`."
        )


def _notices(entry: Entry, target: Target, tables: list[str]) -> Iterator[str]:
    yield f"The query reads {'; '.join(tables)}."
    if any(table.startswith("cohort") for table in tables):
        ohdsi = "" if target.schema == "events" else " --format ohdsi"
        yield f"`phenoloop cohorts NAME --out DIR{ohdsi}` writes the table cohort."
    elif entry.kind != "model":
        yield "It counts all events of all patients. To match `apply`, pass --cohort."
