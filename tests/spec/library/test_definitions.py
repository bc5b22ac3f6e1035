"""What a hash covers, and what the files that users write mean."""

import hashlib

import pytest

from phenotype_lib import library
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Between, Count, Events, Group
from phenotype_lib.library import Concept, Rule
from phenotype_lib.scoring import score_cohort
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import released

A, B = Concept(("ICD9CM:311",)), Concept(("ICD9CM:300.02",))


@pytest.fixture
def written(tmp_path):
    def write(text, name="concepts.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_the_hash_is_of_canonical_json_of_the_meaning():
    text = '{"codes":["ICD9CM:296.20","ICD9CM:311"],"kind":"concept","threshold":2,"unit":"days"}'
    concept = Concept(("ICD9CM:311", "ICD9CM:296.20", "ICD9CM:311"), 2)
    assert concept.hash == hashlib.sha256(text.encode()).hexdigest()


def test_any_change_of_meaning_changes_the_hash():
    meanings = [
        *(A, B, Concept(A.codes, 2), Concept(A.codes, unit="events")),
        *(Rule(all=(A, B)), Rule(any=(A, B)), Rule(all=(A,), none=(B,)), Rule(all=(B,), none=(A,))),
        *(Rule(all=(A, B), days=(-1, 0)), Rule(all=(A, B), age=(18, None))),
        Rule(all=(A, B), sex="F"),
    ]
    assert len({each.hash for each in meanings}) == len(meanings)
    assert Rule(all=(B, Concept(A.codes, label="other@3"))).hash == Rule(all=(A, B)).hash


def test_name_order_spelling_and_notes_leave_the_hash_alone(cli, written):
    text = "concept,code\none,ICD9CM:0389\none,ICD9CM:311\ntwo,icd9cm:311\ntwo,ICD9CM:038.9\n"
    cli.json("library import", written(text))
    cli.json("library edit two --notes other")
    cli.json("library approve one two")
    one, two = cli.json("library show one"), cli.json("library show two@1")
    assert (one["version"], one["threshold"]) == (1, 1)
    assert one["codes"] == ["ICD9CM:038.9", "ICD9CM:311"]
    assert one["hash"] == two["hash"]


def test_optional_columns(cli, written):
    text = """concept,system,code,threshold,unit,reason,term
    rash,ICD9CM,782.1,3,events,the usual code,
    rash,local,R1,,,,Rash at triage
    """
    cli.json("library import", written(text))
    shown = cli.json("library show rash")
    assert (shown["threshold"], shown["unit"], shown["state"]) == (3, "events", "draft")
    assert [(row["code"], row["name"], row["reason"]) for row in shown["accepted"]] == [
        ("ICD9CM:782.1", "Rash and other nonspecific skin eruption", "the usual code"),
        ("local:R1", "Rash at triage", "listed in the imported file"),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b,311,", "row 3"),
        ("b,ICD9CM:38.9,", "misplaced dot"),
        ("b,,", "no code"),
        (",ICD9CM:311,", "no concept"),
        ("b,ICD9CM:311,0", "threshold"),
        ("b,ICD9CM:311,1.5", "threshold"),
        ("a,ICD9CM:300.02,3", "a second threshold"),
        ("A,ICD9CM:300.02,", "only in case"),
        ("a.,ICD9CM:300.02,", "or punctuation"),
        ("b,lab:a\tb,", "cannot be printed"),
        ("b@2,ICD9CM:311,", "means a version"),
        ("patient_id,ICD9CM:311,", "patient_id"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(cli, written, rows, cause):
    path = written(f"concept,code,threshold\na,ICD9CM:311,2\n{rows}\n")
    assert cause in cli.error("library import", path)
    assert cli.json("library list")["entries"] == []


def test_wildcards_are_frozen_at_approval_and_kept_beside_the_list(cli, workspace, written):
    cli.json("library import", written("concept,code\nx,lab:A*\nx,ICD9CM:250.0?\nx,lab:Z*"))
    cli.json("library edit x --reject ICD9CM:250.01 --reason 'type 1'")
    make_dataset(workspace, "patient_id|code\np|lab:A1\np|lab:B1")
    cli.json("library approve x")
    make_dataset(workspace, "patient_id|code\np|lab:A1\np|lab:A2")
    shown = cli.json("library show x")
    assert shown["codes"] == ["ICD9CM:250.00", "ICD9CM:250.02", "ICD9CM:250.03", "lab:A1"]
    assert shown["patterns"] == ["ICD9CM:250.0?", "lab:A*", "lab:Z*"]
    assert shown["systems"] == ["ICD9CM", "lab"]
    assert [row["code"] for row in shown["unlisted"]] == ["lab:A2"]
    assert shown["absent_systems"] == ["ICD9CM"]


def test_import_names_a_local_system_in_another_letter_case(cli, written):
    cli.json("ingest --name hospital", written("patient_id,system,code\n1,LAB,a1c"))
    notices = cli.json("library import", written("concept,code\nx,lab:a1c"))["notices"]
    assert "Your data writes lab as LAB. Use the same letter case." in notices


@pytest.mark.parametrize("name", ["x.json", "x.fhir"])
def test_an_export_that_is_named_after_its_format_is_imported(cli, written, tmp_path, name):
    cli.json("library import", written("concept,code\nx,ICD9CM:311"))
    cli.json("library approve x")
    cli.json("library export x --format fhir --out", tmp_path / name)
    assert cli.json("library import", tmp_path / name)["format"] == "fhir"


def test_import_names_what_will_match_nothing(cli, written):
    text = "concept,code,treshold\nx,ICD9CM:250,2\nx,ICD9CM:311.9,\ny,lab:Z*,\nz,ICD9:311,"
    notices = "\n".join(cli.json("library import", written(text))["notices"])
    assert "a heading does not match the codes under it: ICD9CM:250." in notices
    assert "neither the vocabulary nor your data has ICD9CM:311.9" in notices
    assert "no known code matches lab:Z*" in notices
    assert "ICD9 is read as a local system, and not as ICD9CM or ICD9Proc." in notices
    assert "Columns that are not imported: treshold." in notices
    assert "has no codes" in cli.error("library approve y")


def test_a_new_file_keeps_the_reasons_and_spares_a_draft_in_work(cli, written):
    path = written("concept,code\nx,ICD9CM:311")
    cli.json("library import", path)
    cli.json("library edit x --add ICD9CM:311 --reject ICD9CM:309.0 --reason agreed")
    assert "--replace" in cli.error("library import", written("concept,code\nx,ICD9CM:300.4"))
    cli.json("library approve x")
    cli.json("library import", written("concept,code\nx,ICD9CM:311\nx,ICD9CM:300.4"))
    assert [tuple(each.values()) for each in cli.json("library show x@draft")["decisions"]] == [
        ("ICD9CM:300.4", True, "listed in the imported file"),
        ("ICD9CM:309.0", False, "agreed"),
        ("ICD9CM:311", True, "agreed"),
    ]


def test_a_rule_is_a_whole_phenotype(cli, workspace, written):
    events = """
        patient_id | date       | code
        treated    | 2020-03-01 | ICD9CM:250.00
        treated    | 2020-04-01 | RxNorm:6809
        untreated  | 2020-03-01 | ICD9CM:250.00
        long ago   | 2018-03-01 | ICD9CM:250.00
        long ago   | 2020-04-01 | RxNorm:6809
        type 1     | 2020-03-01 | ICD9CM:250.00
        type 1     | 2020-03-01 | ICD9CM:250.01
        type 1     | 2020-04-01 | RxNorm:6809
        child      | 2020-03-01 | ICD9CM:250.00
        child      | 2020-04-01 | RxNorm:6809
    """
    people = """
        patient_id | birth_date
        treated    | 2002-04-01
        untreated  | 1950-01-01
        long ago   | 1950-01-01
        type 1     | 1950-01-01
        child      | 2002-04-02
    """
    make_dataset(workspace, events, patients=people, data_start="2018-01-01")
    make_cohort(
        workspace, "{index: {date: 2020-04-01}, prior_observation: 0, features: {days: [null, 0]}}"
    )
    for name, code in (("t2", "ICD9CM:250.00"), ("t1", "ICD9CM:250.01"), ("drug", "RxNorm:6809")):
        released(workspace, name, [code])
    rule = "{name: diabetes, all: [t2, drug], none: [t1], days: [-365, 0], age: [18, null]}"
    cli.json("library import", written(rule, "rule.yaml"))
    cli.json("library approve diabetes")
    released(workspace, "drug", ["RxNorm:4815"])
    features = score_cohort(workspace, cohort="psych", concepts=["diabetes"]).features.collect()
    assert features.filter(diabetes=1)["patient_id"].to_list() == ["treated"]
    assert library.get(workspace, "diabetes").provenance.uses == ("t2@1", "drug@1", "t1@1")
    assert cli.json("library show diabetes")["outdated"] == ["drug@1 has been followed by drug@2."]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{name: r, all: [depresion]}", "Did you mean 'depression'?"),
        ("{name: r}", "needs one of the keys"),
        ("{name: r, all: [depression], days: [5, 1]}", "ends before it starts"),
        ("{name: r, days: [-30, 0], any: [{none: [depression], days: [-400, -300]}]}", "in common"),
        ("{name: r, all: [depression], days: [-999999, 0]}", "reaches beyond"),
        ("{name: r, all: [depression], none: []}", "none needs at least one"),
        ("{name: r, age: [18, null], days: [-30, 0]}", "no meaning for age"),
        ("{name: r, all: [depression], sex: X}", "sex"),
        ("{name: r, and: [depression]}", "and"),
        ("{name: depression, all: [depression]}", "belongs to a concept"),
    ],
)
def test_a_bad_rule_is_explained(cli, workspace, written, rule, cause):
    released(workspace, "depression", A)
    assert cause in cli.error("library import", written(rule, "rule.yaml"))


def test_a_rules_exclusions_are_frozen_too(cli, workspace, tmp_path):
    (path := tmp_path / "rule.yaml").write_text(
        '{name: r, codes: ["ICD9CM:300.0*"], without: ["ICD9CM:300.0?"]}'
    )
    cli.json("library import", path)
    [count] = library.get(workspace, "r@draft").definition.parts
    assert "ICD9CM:300.01" in count.events.without and "ICD9CM:300.0?" not in count.events.without


@pytest.mark.parametrize(
    "concept",
    [
        Count(Events(A.codes, where=(Between("value", least=7),))),
        Count(Events(A.codes, having=(B,))),
        Count(Events(A.codes, domain="condition")),
        Count(Events(A.codes, first_ever=True)),
        Count(A.events, same_visit=True),
    ],
)
def test_a_concept_that_asks_for_more_than_codes_is_refused_and_a_rule_keeps_it(workspace, concept):
    with pytest.raises(PhenoloopError, match="part of a rule"):
        library.save_draft(workspace, "it", concept, user="ann")
    saved = library.save_draft(workspace, "it", Group((concept,)), user="ann")
    assert saved.definition.parts == (concept,)
