"""Writes an entry as SQL: its patients or, for a model, every member's features and score."""

from collections.abc import Iterator

from sqlglot import exp

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import ALWAYS, Criterion, has_window, within
from phenotype_lib.criteria.wording import days_text, index_text
from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.interchange.sql.expressions import double, sql, total
from phenotype_lib.interchange.sql.limits import require_one_episode
from phenotype_lib.interchange.sql.query import Query
from phenotype_lib.interchange.sql.target import Target
from phenotype_lib.interchange.sql.values import comment
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.wording import outline
from phenotype_lib.models.covariates import AGE_UNIT
from phenotype_lib.models.coverage_checks import require_in_window
from phenotype_lib.models.model import BINARY, CODE, COVARIATE, Input, Model

_AS_LISTED = "Drugs match as they are listed: no product counts as its ingredient."
# The score is bounded because PostgreSQL raises an error where a double would overflow.
_PROBABILITY = "1 / (1 + EXP(-GREATEST(LEAST(score, 700), -700))) AS probability"


def write_sql(subject: ExportedEntry, target: Target) -> ExportedFile:
    entry = subject.entry
    if entry.kind == "cohort":
        raise PhenoloopError(
            f"SQL export cannot say a whole cohort's `index` and `exit`, and {entry.ref} is a "
            "cohort. Use --format atlas or yaml."
        )
    require_one_episode(target.cohort.index if target.cohort else None)
    query, select, about = (_scores if entry.kind == "model" else _patients)(entry, target)
    tables = query.described()
    has_drugs = any(code.startswith("RxNorm:") for code in all_codes(entry))
    drugs = [_AS_LISTED] if has_drugs and not target.drugs else []
    notices = [*_notices(entry, target, tables), *drugs]
    header = [
        f"{entry.ref}, a {entry.kind}, written by Phenoloop for DuckDB and PostgreSQL",
        f"hash {entry.hash}",
        "",
        *about,
        *drugs,
        "",
        "Reads:",
        *(f"  {table}" for table in tables),
    ]
    lines = [*map(comment, header), query.written(select, subject.names), ""]
    return ExportedFile("\n".join(lines), tuple(notices))


def _patients(entry: Entry, target: Target) -> tuple[Query, exp.Select, list[str]]:
    cohort = target.cohort
    days = cohort.days if cohort else ALWAYS
    if cohort:
        require_in_window(cohort, [Input.pinning(entry)])
    condition = within(entry.phenotype, days)
    indexed = cohort.index is not None if cohort else has_window(condition)
    _require_index(entry, [condition], indexed=indexed)
    query = Query(target, indexed=indexed)
    select = exp.select("patient_id").from_("facts").where(query.holds(condition))
    seen = "" if days == ALWAYS else f", seeing events {days_text(days)} from the index"
    who = f"members of the cohort {cohort.name}" if cohort else "patients"
    criteria = (f"  {line}" for line in outline(entry.phenotype))
    return query, select, [f"Selects the {who} with{seen}:", *criteria]


def _scores(entry: Entry, target: Target) -> tuple[Query, exp.Select, list[str]]:
    model = Model.of(entry)
    model.refuse_time_to_event("SQL export", entry.ref)
    if target.cohort:
        model.setting.require_same(entry.ref, target.cohort)
    require_one_episode(model.setting.index)
    days, indexed = model.setting.days, model.setting.index is not None
    query = Query(target, indexed=indexed)
    conditions = {each: within(each.phenotype, days) for each in model.inputs if each.phenotype}
    _require_index(entry, list(conditions.values()), indexed=indexed)
    flags = {
        each: sql("CASE WHEN :holds THEN 1 ELSE 0 END", holds=query.holds(condition))
        for each, condition in conditions.items()
    }
    values = flags | {each: _covariate(each, query) for each in model.of_kind(COVARIATE)}
    terms = [sql("(:w * :x)", w=double(each.weight), x=x.copy()) for each, x in values.items()]
    if weights := {each.name: float(each.weight) for each in model.of_kind(CODE)}:
        terms.append(query.weighed(weights, days))
    score = total([double(model.intercept), *terms])
    scored = sql("(SELECT *, :score AS score FROM facts) AS facts", score=score)
    features = [flag.as_(each.name, quoted=True) for each, flag in flags.items()]
    result = _PROBABILITY if model.outcome == BINARY else "score AS prediction"
    select = exp.select("facts.patient_id", *features, sql(result)).from_(scored, copy=False)
    about = [
        "Gives each patient's features and score.",
        f"Index: {index_text(model.setting.index)}. It sees events {days_text(days)}.",
        "Unlike `phenoloop apply`, it does not check the data for missing code systems.",
    ]
    return query, select, about


def _covariate(each: Input, query: Query) -> exp.Expr:
    template = "CASE :value WHEN 'F' THEN 1 WHEN 'M' THEN 0 ELSE :typical END"
    if each.name == "age":
        template = "(COALESCE(:value, :typical) - :typical) / :unit"
    value = query.attribute(each.name)
    return sql(template, value=value, typical=double(each.typical), unit=AGE_UNIT)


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
