"""Headings, other wordings, and the names of drugs."""

import polars as pl
import pytest

from phenotype_lib.vocabulary import Searcher, load_vocabulary
from phenotype_lib.vocabulary.drug_classes import classes_of
from phenotype_lib.vocabulary.drug_names import ingredients_in
from tests.support.events import make_dataset


@pytest.fixture
def vocabulary(workspace):
    return load_vocabulary(workspace)


def test_every_heading_and_block_has_a_name(vocabulary):
    tree = vocabulary.tree(["ICD9CM", "ICD9Proc", "ICD10CM", "ICD10PCS"])
    assert tree["name"].fill_null("").str.len_chars().min() > 0
    assert set(tree["parent"].drop_nulls()) <= set(tree["code"])
    names = {
        "ICD9CM:780.5": "Sleep disturbances",
        "ICD9CM-group:410-414": "Ischemic heart disease",
        "ICD9Proc:36": "Operations on vessels of heart",
        "ICD10CM:E66.811": "Obesity, class 1",
        "ICD10CM:W19.XXXD": "Unspecified fall, subsequent encounter",
        "ICD10PCS-group:0VB": "Male reproductive system: Excision",
    }
    assert vocabulary.names(names) == names
    assert "ICD10CM:E66.81" not in vocabulary.codes(["ICD10CM"])


def test_categories_out_of_alphabetical_order_lie_in_their_own_block(vocabulary):
    lines = vocabulary.ancestors(["ICD10CM:C4A", "ICD10CM:C7A", "ICD10CM:M1A"])
    assert [[node[-7:] for node in line] for line in lines.values()] == [
        ["C43-C44", "C00-C75", "C00-C96", "C00-D49"],
        ["C7A-C7A", "C00-C96", "C00-D49"],
        ["M05-M14", "M00-M25", "M00-M99"],
    ]


def test_a_heading_in_the_data_is_found_by_name(cli, workspace):
    make_dataset(workspace, "patient_id | code\n1 | ICD10CM:E10.1")
    assert cli.json("vocab search ketoacid --dataset hospital")["codes"][0]["code"].endswith("10.1")


def test_codes_newer_than_the_gems_have_counterparts(vocabulary):
    found = vocabulary.counterparts(
        f"ICD10CM:{c}" for c in ("I21.9", "A04.72", "E11.10", "I50.810")
    )
    assert {code[8:]: {each[7:12] for each in old} for code, old in found.items()} == {
        "I21.9": {"410.9"},
        "A04.72": {"008.4"},
        "E11.10": {"250.1"},
        "I50.810": {"428.0", "428.9"},
    }


NAMES = {
    "d:1": "NYSTATIN powder",
    "d:2": "Migraine",
    "d:3": "Simvastatin 20 mg",
    "d:4": "Old myocardial infarction",
    "d:5": "furosemide 40 mg",
    "d:6": "COUMADIN",
    "d:7": "Metoprolol tartrate",
    "d:8": "Chronic kidney disease, stage 3",
    "ICD10CM:I10": "Essential (primary) hypertension",
}


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("statin", ["d:3", "d:1"]),
        ("MI", ["d:4", "d:2"]),
        ("ckd stage 3", ["d:8"]),
        ("lasix", ["d:5"]),
        ("warfarin", ["d:6"]),
        ("beta-blockers", ["d:7"]),
        ("myocradial infarcton", ["d:4"]),
        ("lasxi", ["d:5"]),
        ("benign", ["ICD10CM:I10"]),
        ("zebra", []),
    ],
)
def test_search_in_other_words(typed, found):
    searcher = Searcher(pl.DataFrame({"code": list(NAMES), "name": list(NAMES.values())}))
    codes = searcher.search(typed)["code"].to_list()
    assert codes[:1] == found[:1] and set(found) <= set(codes)


def test_orders_come_to_their_ingredients():
    orders = {
        "LANTUS SoloStar 100 UNIT/ML": ("insulin glargine",),
        "insulin (HumaLOG) sliding scale": ("insulin lispro",),
        "Vancomycin 1 g in sodium chloride 0.9%": ("vancomycin",),
        "Sodium Chloride 0.9% flush": ("sodium chloride",),
        "losartan potassium 50 mg caps": ("losartan",),
        "Percocet 5/325": ("acetaminophen", "oxycodone"),
    }
    assert ingredients_in([*orders, "chest pain", ""]) == orders


def test_a_stem_alone_does_not_make_a_class():
    assert classes_of("pantoprazole") == ("Proton pump inhibitors",)
    assert classes_of("aripiprazole") == ("Antipsychotics",)
    assert classes_of("stanozolol") == classes_of("cilastatin") == ()
