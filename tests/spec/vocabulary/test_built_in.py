"""What is known of codes before anything is added."""

import pickle

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.vocabulary import Searcher, load_vocabulary
from tests.support.events import make_dataset


@pytest.fixture
def vocabulary(workspace):
    return load_vocabulary(workspace)


def test_names_and_parents(vocabulary):
    codes = ["ICD9Proc:01.17", "ICD9CM:002.9", "ICD9Proc:00.29", "CPT4:99213", "ICD10CM:I10"]
    assert vocabulary.lookup(codes).rows() == [
        ("ICD9Proc:01.17", "Brain temperature monitoring", "ICD9Proc:01.1"),
        ("ICD9CM:002.9", "Paratyphoid fever, unspecified", "ICD9CM:002"),
        ("ICD9Proc:00.29", "Intravascular imaging, unspecified vessel(s)", "ICD9Proc:00.2"),
        ("CPT4:99213", None, None),
        ("ICD10CM:I10", "Essential (primary) hypertension", "ICD10CM-group:I10-I1A"),
    ]


def test_no_licensed_descriptions_are_shipped(vocabulary):
    systems = {code.partition(":")[0] for code in vocabulary.codes()}
    assert systems == {"ICD9CM", "ICD9Proc", "ICD10CM", "ICD10PCS"}


def test_hierarchy(vocabulary):
    lines = vocabulary.ancestors(["ICD9CM:E849.0", "ICD10CM:T07.XXXA", "ICD10PCS:0B738DZ"])
    assert lines["ICD9CM:E849.0"] == [
        "ICD9CM:E849",
        "ICD9CM-group:E846-E849",
        "ICD9CM-group:E000-E999",
    ]
    assert lines["ICD10CM:T07.XXXA"][0] == "ICD10CM:T07"
    assert [node.partition(":")[2] for node in lines["ICD10PCS:0B738DZ"]] == ["0B73", "0B7", "0B"]
    assert vocabulary.descendants(["ICD9CM:401"]) == [f"ICD9CM:401.{n}" for n in (0, 1, 9)]
    assert vocabulary.family_name("ICD9CM:428") == "Heart failure"


def test_counterparts_go_both_ways(vocabulary):
    found = vocabulary.counterparts(["ICD9CM:401.9", "ICD10CM:I10", "CPT4:99213"])
    assert "ICD10CM:I10" in found["ICD9CM:401.9"]
    assert found["ICD10CM:I10"] == ["ICD9CM:401.0", "ICD9CM:401.1", "ICD9CM:401.9"]
    assert "CPT4:99213" not in found


def test_retired_codes_keep_their_names(vocabulary):
    codes = ["ICD10CM:F32.8", "ICD10CM:F32.89", "ICD9CM:599.7", "ICD9CM:311", "RxNorm:1"]
    assert vocabulary.retired(codes) == ["ICD10CM:F32.8", "ICD9CM:599.7"]
    assert vocabulary.names(["ICD9CM:599.7"]) == {"ICD9CM:599.7": "Hematuria"}


def test_a_datasets_dictionary_comes_first(workspace):
    events = "patient_id | code\n1 | ICD9CM:311\n1 | site:x\n2 | site:x"
    names = "code | name\nICD9CM:311 | Low mood\nsite:x | Mood clinic"
    dataset = make_dataset(workspace, events, names=names)
    vocabulary = pickle.loads(pickle.dumps(load_vocabulary(workspace, dataset)))
    assert vocabulary.lookup(["ICD9CM:311"]).row(0)[1:] == ("Low mood", "ICD9CM-group:300-316")


def test_search_command(cli, workspace):
    found = cli.json("vocab search essential hypert --limit 3")["codes"]
    assert len(found) == 3
    assert all("ssential" in row["name"] for row in found)
    make_dataset(
        workspace, "patient_id | code\n1 | ICD9CM:428.0\n1 | ICD9CM:428.1\n2 | ICD9CM:428.0"
    )
    own = cli.json("vocab search heart fail --dataset hospital")["codes"]
    assert [(row["code"], row["patients"]) for row in own] == [
        ("ICD9CM:428.0", 2),
        ("ICD9CM:428.1", 1),
    ]
    assert "No code matches" in cli.run("vocab search qqqq").stdout


NAMES = {
    "ICD9CM:401.9": "Unspecified essential hypertension",
    "ICD9CM:250.00": "Diabetes mellitus",
    "ICD9Proc:25.0": "Diagnostic procedures on tongue",
    "ICD9CM:250": None,
    "ICD9CM:386.00": "Ménière's disease",
    "ICD9CM:307.81": "Tension headache",
    "word:c++ (x)": None,
}


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("mell DIAB", ["ICD9CM:250.00"]),
        ("tension", ["ICD9CM:307.81", "ICD9CM:401.9"]),
        ("menieres", ["ICD9CM:386.00"]),
        ("250", ["ICD9CM:250", "ICD9Proc:25.0", "ICD9CM:250.00"]),
        ("25000", ["ICD9CM:250.00"]),
        ("250.0*", ["ICD9CM:250.00", "ICD9CM:250"]),
        ("icd9proc:25", ["ICD9Proc:25.0"]),
        ("c++ (", ["word:c++ (x)"]),
        ("[\\", []),
        (" ", []),
    ],
)
def test_search_as_the_user_types(typed, found):
    searcher = Searcher(pl.DataFrame({"code": list(NAMES), "name": list(NAMES.values())}))
    assert searcher.search(typed)["code"].to_list()[: len(found) or None] == found


def test_a_very_long_search_is_refused(vocabulary):
    with pytest.raises(PhenoloopError, match="at most 200"):
        vocabulary.search("a" * 201, among=["ICD9CM:311"])
