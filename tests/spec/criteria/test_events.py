"""Values, units, visits and nested windows: how they are written, read and kept from the future."""

import pytest
import yaml

from phenotype_lib.core.documents import parse
from phenotype_lib.core.errors import DocumentError, PhenoloopError
from phenotype_lib.core.units import converted
from phenotype_lib.criteria import Count, Exit
from phenotype_lib.criteria.cohort_parser import DefinitionKeys
from phenotype_lib.criteria.wording import outline, sentence
from phenotype_lib.engine.filters import incomparable
from phenotype_lib.interchange.exporting import export
from phenotype_lib.interchange.importing import import_path
from phenotype_lib.interchange.sql.limits import require_sayable
from phenotype_lib.library.catalogue import get, lookup_in
from tests.spec.engine.test_matching import holds, matcher
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import released

INDEX = "index: {first: [x:i]}\n"


def cohort(text, lookup=None):
    return parse(DefinitionKeys, {"name": "c"} | yaml.safe_load(text), lookup=lookup).definition()


def rule(text):
    return cohort(f"include: [{text}]").include[0]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("value: '>= 6.5 %'", "with a value of at least 6.5 %"),
        ("value: [above 2 g/L, above 11 mmol/L]", "with a value above 2 g/L or above 11 mmol/L"),
        ("value: {at_least: 2, at_most: 3, unit: any}", "with a value of 2 to 3"),
        ("value: Above normal", "above normal"),
        ("times_upper_limit: above 3", "with a value above 3 times its upper limit of normal"),
        ("result: {not: [negative]}", "with the result not negative"),
        ("visit_type: [emergency, inpatient]", "in an inpatient or emergency visit"),
        ("position: principal, without: x:b", "except x:b in the principal position"),
        ("min_count: 2, unit: visits", "(in 2 or more visits)"),
        ("days_from_end: [1, 30]", "on days 1 to 30 from the end of the index"),
    ],
)
def test_events_in_words(written, said):
    assert sentence(rule(f"{{codes: x:a, {written}}}")) == f"x:a {said}"


def test_a_cohort_in_words():
    assert outline(
        cohort("""
index: {first_qualifying: {codes: x:a, having: {codes: x:a, days: [null, -90]}}, washout: 7}
include: {at_least: 2, of: [{sex: F}, {codes: x:b}, {dates: [2020-01-01, null]}]}
exit: {exposure: [x:a], gap: 30, censor: [x:c], merge_gap: 5}""")
    ) == [
        "Index: each of these, with no other in the 7 days before, keeping the first that meets "
        "the rules:",
        "  x:a, each with:",
        "    x:a 90 or more days before that event",
        "Include if all hold:",
        "  observed for 365 days before the index",
        "  2 or more of:",
        "    female",
        "    x:b up to day 0",
        "    the index starts on or after 2020-01-01",
        "Exit: the earliest of: the end of continuous exposure to x:a, with gaps of at most 30 "
        "days; the next x:c; the end of observation. Episodes at most 5 days apart are one",
    ]


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ("include: {codes: x:a, value: above 7}", "include.value", "needs its unit"),
        ("include: {codes: x:a, value: 'above 6,5 %'}", "include.value", "is not a range"),
        ("include: {codes: x:a, value: [above 1 g, below 5 g]}", "include.value", "of its own"),
        ("include: {codes: x:a, unit: mg/dL}", "include.unit", "goes inside `value`"),
        ("include: {codes: x:a, visit_type: inpatent}", "include.visit_type", "mean 'inpatient'"),
        ("include: {codes: x:a, at_least: 2}", "include.at_least", "min_count"),
        ("include: {at_least: 2, of: {sex: F}}", "include.at_least", "more than the 1"),
        ("include: {sex: F, first_ever: true}", "include.first_ever", "only to `codes`"),
        ("index: {first: {sex: F}}", "index.first", "has no date"),
        ("exit: {days: 3}", "exit", "no `index`"),
        (INDEX + "exit: {gap: 3}", "exit.gap", "merge_gap"),
        (INDEX + "include: {codes: x:a, ends: [1, 9]}", "include", "allow_future"),
        (INDEX + "include: {codes: x:a, days_from_end: [-3, 0]}", "include", "at: end"),
        (INDEX + "include: {observed: {after: 9}}", "include", "required_follow_up"),
        (INDEX + "exclude: {codes: x:a, having: {observed: {after: 9}}}", "exclude", "allow_fut"),
        (INDEX + "include: {domain: observation_period, length: 9}", "include", "allow_future"),
        ("index: {first: {codes: x:a, length: above 3}}", "index", "at: end"),
        ("index: {first: {codes: x:a, having: {codes: x:b, days: [0, 9]}}}", "index", "day 0"),
    ],
)
def test_a_mistake_names_its_key_and_the_fix(text, key, fix):
    with pytest.raises(DocumentError, match=fix) as error:
        cohort(text)
    assert error.value.key == key


@pytest.mark.parametrize(
    "text",
    [
        INDEX + "include: {codes: x:a, having: {codes: x:b, days: [1, null]}}",
        INDEX + "include: {codes: x:a, having: {codes: x:b, same_visit: true}}",
        INDEX + "include: {codes: x:b, same_visit: true}",
        INDEX + "include: {codes: x:a, length: at least 3}",
        "index: {first: {codes: x:i, having: {codes: x:b}}}",
        "index: {first: {codes: x:i, having: {codes: x:a, having: {codes: x:b}}}}",
        "index: {first: {codes: x:i, having: {codes: x:a, length: at least 3}}}",
    ],
)
def test_what_happens_after_the_index_selects_nobody(workspace, text):
    make_dataset(workspace, """
        patient_id | date       | code | end        | visit
        before     | 2020-01-01 | x:a  | 2020-01-05 | 1
        before     | 2020-01-05 | x:b  |            | 1
        before     | 2020-01-09 | x:i  |            | 1
        after      | 2020-01-08 | x:a  | 2020-01-20 | 2
        after      | 2020-01-09 | x:i  |            | 2
        after      | 2020-01-10 | x:b  |            | 2
    """)  # fmt: skip
    built = make_cohort(workspace, text, prior_observation=0)
    assert built.patients()["patient_id"].to_list() == ["before"]


@pytest.mark.parametrize(
    ("number", "unit", "to", "expected"),
    [
        (1.1, "mg/dL", "mg/L", 11),
        (133, "µmol/l", "mmol/L", 0.133),
        (4, "m/uL", "x10^12/L", 4),
        (500, "cells/mm³", "10⁹/L", 0.5),
        (60, "mL/min/1.73 m²", "mL/min/{1.73_m2}", 60),
        (140, "mm Hg", "mm[Hg]", 140),
        (100.4, "[degF]", "Cel", 38),
        (1, "[lb_av]", "kg", 0.45359237),
        (300, "mg/24h", "g/d", 0.3),
        (60, "mL/min/1.73m2", "mL/min", None),
        (5, "mEq/L", "mmol/L", None),
        (30, "mg/g", "%", None),
        (1, "{copies}/mL", "{Log_copies}/mL", None),
    ],
)
def test_units_convert_only_where_that_is_exact(number, unit, to, expected):
    assert converted(number, unit, to) == expected


def test_a_value_in_another_unit_is_converted_or_counted():
    results = [(110, "MG/DL"), (1.1, "g/L"), (1.09, "g/L"), (500, "mmol/L"), (500, None)]
    data = matcher(
        *((n, "egfr", 0, {"value": v * 1.0, "unit": u}) for n, (v, u) in enumerate(results))
    )
    high = rule("{codes: x:egfr, value: at least 110 mg/dL}")
    assert holds(data, high) == [0, 1]
    counts = incomparable(data.records, data.code_ids, high)
    assert counts == {("mg/dL", "mmol/L"): 1, ("mg/dL", None): 1}
    either = rule("{codes: x:egfr, value: [at least 110 mg/dL, at least 6 mmol/L]}")
    assert holds(data, either) == [0, 1, 3]


def test_a_cohort_file_takes_a_library_definition(workspace, tmp_path):
    released(workspace, "users", cohort(INDEX + "include: {sex: F}\nexit: {days: 9}"))
    ahead = INDEX + "include: {codes: x:a, days: [0, 9]}\nallow_future: true"
    released(workspace, "ahead", cohort(ahead))
    taken = cohort("definition: users@1\ninclude: {codes: x:b}", lookup_in(workspace))
    assert list(map(sentence, taken.include)) == ["female", "x:b up to day 0"]
    assert (taken.index.match, taken.exit) == (Count.of(["x:i"]), Exit("start", 9))
    with pytest.raises(DocumentError, match="definition looks past its index"):
        cohort("definition: ahead", lookup_in(workspace))
    file, before = tmp_path / "users.yaml", get(workspace, "users").definition
    text = export(workspace, "users", format="yaml", user="ann", allow=True).text
    file.write_text(text.replace("name: users", "name: again"))
    import_path(workspace, file, user="ann")
    assert get(workspace, "again", or_draft=True).definition.hash == before.hash


@pytest.mark.parametrize(
    "text",
    [
        "value: above normal", "position: 1", "domain: drug", "source_codes: x:b", "unit: codes",
        "having: {sex: F}", "first_ever: true", "same_visit: true", "ends: [0, 1]",
    ],
)  # fmt: skip
def test_sql_export_refuses_by_name(text):
    with pytest.raises(PhenoloopError, match=f"cannot say `{text.partition(':')[0]}`\\."):
        require_sayable(rule(f"{{codes: x:a, {text}}}"))
