"""Reads a cohort's YAML file, and refuses what would leak the outcome."""

import os
from pathlib import Path
from typing import Any

from phenotype_lib import library
from phenotype_lib.cohort.rules import RuleReader, one_of, read_codes, refuse_keys
from phenotype_lib.cohort.spec import Criterion, Index, Outcome, Spec, Table
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import counts_in
from phenotype_lib.features.ranges import read_range
from phenotype_lib.features.windows import ALWAYS, Days, days_text, intersection, is_empty
from phenotype_lib.library.definitions import Concept, Rule, phenotype_from_json
from phenotype_lib.names import checked_name
from phenotype_lib.tables.documents import Node, load_yaml
from phenotype_lib.workspace import Workspace

KEYS = (
    "index", "prior_observation", "required_follow_up", "include", "exclude", "features",
    "outcome", "allow_future", "allow_single_icd_era",
)  # fmt: skip
INDEX_KINDS = ("first", "last", "date", "table")
INDEX_TABLE_KEYS = ("column", "encoding", "date_format", "cohort_id", "keep")
OUTCOME_TABLE_KEYS = ("column", "encoding", "type")
OUTCOME_KINDS = ("codes", "concept", "death", "table")
FOLLOW_UP = ("period", "data_end", "observed", "ignore")
COVARIATES = ("age", "sex")
BEFORE_INDEX: Days = (None, -1)
PRIOR_OBSERVATION = 365
MIN_PATIENTS = 11


def read_spec(workspace: Workspace, path: str | os.PathLike[str]) -> Spec:
    document = load_yaml(path)
    pinned: dict[str, Any] = {}

    def lookup(name: str) -> tuple[str, Concept | Rule]:
        entry = library.get(workspace, name)
        if entry.version is None:
            raise PhenoloopError("A cohort takes approved versions: `phenoloop library approve`.")
        pinned[name] = {"ref": entry.ref, "definition": entry.phenotype.to_json()}
        return entry.ref, entry.phenotype

    source = {"file": str(document.file), "document": document.value, "definitions": pinned}
    return _spec(document, RuleReader(lookup, indexed=bool(document["index"])), source)


def stored_spec(source: dict[str, Any]) -> Spec:
    """The spec of a built cohort, with the library versions that it was built with."""

    def lookup(name: str) -> tuple[str, Concept | Rule]:
        pinned = source["definitions"][name]
        return pinned["ref"], phenotype_from_json(pinned["definition"])

    document = Node(source["document"], Path(source["file"]))
    return _spec(document, RuleReader(lookup, indexed=bool(document["index"])), source)


def _spec(document: Node, rules: RuleReader, source: dict[str, Any]) -> Spec:
    document.keys(required=("name", "dataset"), optional=KEYS)
    features = document["features"].keys(
        optional=("days", "min_patients", "min_prevalence", "covariates")
    )
    index = _index(document["index"], rules) if rules.indexed else None
    lengths = {
        key: document[key].integer(default if index else 0, minimum=0)
        for key, default in (("prior_observation", PRIOR_OBSERVATION), ("required_follow_up", 0))
    }
    if not index:
        given = tuple(key for key, days in lengths.items() if days)
        refuse_keys(document, given, "counts from the index, and the cohort has no `index`.")
    if not 0 <= (prevalence := features["min_prevalence"].number(0)) < 1:
        features["min_prevalence"].fail("must be a share below 1, such as 0.01 for 1%.")
    covariates = {item.choice(COVARIATES) for item in features["covariates"].items()}
    spec = Spec(
        name=checked_name(document["name"].text(), "cohort"),
        dataset=checked_name(document["dataset"].text(), "dataset"),
        index=index,
        prior_observation=lengths["prior_observation"],
        required_follow_up=lengths["required_follow_up"],
        criteria=_criteria(document, rules),
        days=read_range(features["days"], BEFORE_INDEX if index else ALWAYS),
        min_patients=features["min_patients"].integer(MIN_PATIENTS, minimum=0),
        min_prevalence=prevalence,
        covariates=tuple(sorted(covariates)),
        outcome=_outcome(document["outcome"], rules) if document["outcome"] else None,
        allow_future=document["allow_future"].flag(),
        allow_single_icd_era=document["allow_single_icd_era"].flag(),
        source=source,
    )
    if index:
        _refuse_leaks(document, spec)
    return spec


def _index(node: Node, rules: RuleReader) -> Index:
    node.keys(optional=(*INDEX_KINDS, "rolling", *INDEX_TABLE_KEYS))
    kind = one_of(node, INDEX_KINDS)
    if kind != "date":
        refuse_keys(node, ("rolling",), "applies only to `date`.")
    if kind == "table":
        table = _table(node)
        return Index(kind, f"has an index date in {table.path.name}", table=table)
    refuse_keys(node, INDEX_TABLE_KEYS, "applies only to `table`.")
    if kind == "date":
        return Index(kind, "", date=node["date"].day(), rolling=node["rolling"].flag())
    if isinstance(node[kind].value, dict):
        match, text = rules.match(node[kind].keys(optional=("codes", "concept")))
    else:
        match, text = read_codes(node[kind])
    return Index(kind, f"has an index event ({kind} of {text})", match=match)


def _table(node: Node) -> Table:
    keys = ("column", "encoding", "date_format", "cohort_id")
    texts = {key: node[key].text() for key in keys if node[key]}
    choices = {"keep": ("first", "last"), "type": ("binary", "numeric")}
    chosen = {key: node[key].choice(valid) for key, valid in choices.items() if node[key]}
    return Table(node["table"].path(), **texts, **chosen)


def _criteria(document: Node, rules: RuleReader) -> tuple[Criterion, ...]:
    criteria = []
    for key in ("include", "exclude"):
        for number, node in enumerate(document[key].items(), 1):
            condition, text = rules.rule(node)
            criteria.append(
                Criterion(f"{key}[{number}]", f"{key}: {text}", condition, key == "exclude")
            )
    return tuple(criteria)


def _outcome(node: Node, rules: RuleReader) -> Outcome:
    node.keys(optional=(*OUTCOME_KINDS, "days", "prior", "follow_up", *OUTCOME_TABLE_KEYS))
    kind = one_of(node, OUTCOME_KINDS)
    days = read_range(node["days"]) if node["days"] else None
    if not rules.indexed and (days or kind != "table"):
        node.fail(
            "has a window that counts from the index, and the cohort has no `index`. Add one, or "
            "take the labels from a file: {table: labels.csv, column: label}."
        )
    if kind == "table":
        refuse_keys(node, ("prior", "follow_up"), "does not apply to labels from a file.")
        table = _table(node)
        return Outcome(
            kind, f"{table.column or 'the label'} in {table.path.name}", days, table=table
        )
    refuse_keys(node, OUTCOME_TABLE_KEYS, "applies only to `table`.")
    if days is None or days[0] is None:
        node.fail("needs `days` with a first day, such as [1, 365].")
    prior = node["prior"].choice(("exclude", "keep"), "exclude")
    follow_up = node["follow_up"].choice(FOLLOW_UP, "period")
    if days[1] is None and follow_up != "ignore":
        node["days"].fail(
            "never ends, so nobody would get a label. End it, or set follow_up: ignore."
        )
    if kind == "death":
        if not node["death"].flag():
            node["death"].fail("can only be true. Leave out `outcome` for a cohort without one.")
        return Outcome(kind, f"death {days_text(days)}", days, prior=prior, follow_up=follow_up)
    match, text = rules.match(node)
    return Outcome("codes", f"{text} {days_text(days)}", days, match, None, prior, follow_up)


def _looks_ahead(days: Days) -> bool:
    return days[1] is None or days[1] > 0


def _refuse_leaks(document: Node, spec: Spec) -> None:
    window, features = spec.outcome and spec.outcome.days, document["features"]["days"]
    if window and not is_empty(intersection(window, spec.days)):
        features.fail(
            f"({days_text(spec.days)}) overlaps outcome.days ({days_text(window)}), so the "
            "features would hold the answer. End them before the outcome's window starts."
        )
    if window and is_empty((spec.days[0], window[1])):
        features.fail("comes after outcome.days. End it before the outcome's window starts.")
    if spec.allow_future:
        return
    advice = "looks past the index. End its window at day 0, or set `allow_future: true`."
    for criterion in spec.criteria:
        if any(_looks_ahead(count.days) for count in counts_in(criterion.condition)):
            Node(None, document.file, criterion.key).fail(advice)
    if spec.outcome and not window and _looks_ahead(spec.days):
        features.fail(advice)
