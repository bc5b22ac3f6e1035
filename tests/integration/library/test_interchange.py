"""FHIR, ATLAS and OpenCodelists, on their publishers' files and on small ones of our own."""

import csv
import json

import pytest
from fhir.resources.R4B.valueset import ValueSet

from phenotype_lib import library
from phenotype_lib.library import Concept, Rule
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.events import table
from tests.support.library import released

ICD9, ICD10 = "http://hl7.org/fhir/sid/icd-9-cm", "http://hl7.org/fhir/sid/icd-10-cm"
SNOMED, RXNORM = "http://snomed.info/sct", "http://www.nlm.nih.gov/research/umls/rxnorm"
COHORTS = ["1020_mdd", "27_asthma_without_copd", "288_t2dm", "578_insomnia"]


@pytest.fixture
def formats(public_data):
    return public_data / "concepts_formats"


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "set.json").write_text(json.dumps(data))
        return tmp_path / "set.json"

    return save


@pytest.fixture
def athena(workspace, tmp_path):
    """1 is above 2, 3 and the withdrawn 4. The ICD code 5 maps to 2, and 6 to 3."""
    concepts = table("""
        concept_id | vocabulary_id | concept_code | standard_concept | invalid_reason
        1          | SNOMED        | 100001       | S                |
        2          | SNOMED        | 100002       | S                |
        3          | SNOMED        | 100003       | S                |
        4          | SNOMED        | 100004       |                  | D
        5          | ICD9CM        | 250.00       |                  |
        6          | ICD9CM        | 250.01       |                  |
    """).with_columns(concept_name="concept_code", domain_id="vocabulary_id")
    files = {
        "CONCEPT": concepts.with_columns(concept_class_id="domain_id"),
        "CONCEPT_ANCESTOR": table("ancestor_concept_id|descendant_concept_id\n1|2\n1|3\n1|4"),
        "CONCEPT_RELATIONSHIP": table(
            "concept_id_1|concept_id_2|relationship_id|invalid_reason\n5|2|Maps to|\n6|3|Maps to|"
        ),
    }
    (tmp_path / "athena").mkdir()
    for name, rows in files.items():
        rows.write_csv(tmp_path / "athena" / f"{name}.csv", separator="\t")
    add_vocabulary(workspace, tmp_path / "athena")


def imported(cli, path, options=""):
    """The file's one draft, and the notices."""
    result = cli.json(f"library import {options}", path)
    [entry] = result["entries"]
    return library.get(cli.workspace, entry["ref"]), "\n".join(result["notices"])


def exported(cli, ref, format, path):
    return "\n".join(cli.json(f"library export --format {format} --out", path, ref)["notices"])


def value_set(**parts):
    return {"resourceType": "ValueSet", "status": "active", "name": "Test", **parts}


def listing(system, *codes):
    return {"system": system, "concept": [{"code": code} for code in codes]}


def filtered(system, op, value):
    return {"system": system, "filter": [{"property": "concept", "op": op, "value": value}]}


def item(concept_id, *flags):
    return {"concept": {"CONCEPT_ID": concept_id}} | dict.fromkeys(flags, True)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("benzodiazepine-medications", 207),
        ("conditions-documenting-sleep-disordered-breathing", 61),
    ],
)
def test_a_published_value_set_comes_in_and_goes_out_whole(cli, formats, tmp_path, name, size):
    def members(path):
        rows = ValueSet.model_validate_json(path.read_bytes()).expansion.contains
        return {(row.system, row.code) for row in rows}

    path = formats / f"fhir_valueset_{name}.json"
    entry, _ = imported(cli, path)
    assert len(entry.codes) == len(entry.provenance.terms) == size
    assert entry.provenance.references[0].endswith(name)
    exported(cli, entry.name, "fhir", tmp_path / "out.json")
    assert members(tmp_path / "out.json") == members(path)


def test_fhir_carries_all_of_a_concept_back(cli, workspace, tmp_path):
    codes = ("ICD9CM:038.9", "ICD9Proc:03.89", "ICD9CM:E950.0", "NDC:00002143380", "my lab:a/b c")
    decisions = (
        library.CodeDecision("ICD9CM:038.9", True, "the usual code"),
        library.CodeDecision("ICD9CM:311", False, "unrelated"),
    )
    given = {"notes": "Notes", "decisions": decisions, "patterns": ("ICD9CM:038*",)}
    entry = released(workspace, "1 sepsis", Concept(codes, 3, "events"), **given)
    assert "threshold" in exported(cli, "1 sepsis", "fhir", tmp_path / "out.json")
    resource = ValueSet.model_validate_json((tmp_path / "out.json").read_bytes())
    assert (resource.status, resource.version, resource.name) == ("active", "1", "Concept1Sepsis")
    back, _ = imported(cli, tmp_path / "out.json", "--name copy")
    assert back.hash == entry.hash
    assert set(decisions) <= set(back.provenance.decisions)
    assert (back.provenance.notes, back.provenance.patterns) == ("Notes", ("ICD9CM:038*",))


def test_includes_are_united_and_excludes_subtracted(cli, saved):
    compose = {
        "include": [filtered(ICD9, "is-a", "250.0"), listing(ICD9, "38.93", "V58.67")],
        "exclude": [filtered(ICD9, "in", "250.01,250.03")],
    }
    entry, _ = imported(cli, saved(value_set(compose=compose)))
    codes = ("250.0", "250.00", "250.02", "V58.67")
    assert entry.codes == (*(f"ICD9CM:{code}" for code in codes), "ICD9Proc:38.93")
    assert entry.provenance.rejected == ("ICD9CM:250.01", "ICD9CM:250.03")


def test_a_snomed_filter_follows_the_added_hierarchy(cli, saved, athena):
    compose = {"include": [filtered(SNOMED, "descendent-of", "100001")]}
    entry, _ = imported(cli, saved(value_set(compose=compose)))
    assert entry.codes == ("SNOMED:100002", "SNOMED:100003")


@pytest.mark.parametrize(
    ("part", "named"),
    [
        (filtered(SNOMED, "is-a", "73211009"), "is-a 73211009"),
        (filtered(ICD10, "regex", "E11.*"), "regex E11.*"),
        ({"valueSet": ["http://example.org/other"]}, "http://example.org/other"),
        ({"system": RXNORM}, "all codes of"),
        (listing("http://example.org/codes", "A7"), "A7 of http://example.org/codes"),
        (listing(ICD9, "3893"), "a diagnosis or a procedure"),
    ],
)
def test_what_cannot_be_resolved_is_refused_or_recorded(cli, saved, part, named):
    path = saved(value_set(compose={"include": [listing(ICD10, "E11.9"), part]}))
    assert named in cli.error("library import", path)
    assert library.list_entries(cli.workspace) == []
    entry, notices = imported(cli, path, "--partial")
    assert entry.codes == ("ICD10CM:E11.9",)
    assert named in notices and named in entry.provenance.notes


def test_one_page_of_an_expansion_is_not_the_whole(cli, saved):
    contains = [{"abstract": True, "contains": [{"system": ICD10, "code": "E11.9"}]}]
    expansion = {"timestamp": "2024-01-01T00:00:00Z", "contains": contains}
    path = saved(value_set(expansion=expansion | {"total": 40}))
    assert "other pages" in cli.error("library import", path)
    assert imported(cli, saved(value_set(expansion=expansion)))[0].codes == ("ICD10CM:E11.9",)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"resourceType": "ValueSet"}, "not a valid FHIR ValueSet"),
        ({"resourceType": "Patient"}, '"ValueSet"'),
        (value_set(compose={"include": "all"}), "not a valid FHIR ValueSet"),
        (value_set(), "no code"),
        ({"items": [{"concept": {}}]}, "CONCEPT_ID"),
        ({"items": []}, "no code"),
        ({"ConceptSets": []}, "from 1 to"),
        ([1, 2], "is not a FHIR ValueSet, an ATLAS"),
    ],
)
def test_other_json_is_refused_with_its_fault(cli, saved, data, cause):
    assert cause in cli.error("library import", saved(data))


@pytest.mark.parametrize(
    ("items", "options", "codes"),
    [
        ([item(1)], "", "100001"),
        ([item(1, "includeDescendants")], "", "100001 100002 100003"),
        ([item(2, "includeMapped")], "", "250.00 100002"),
        (
            [item(1, "includeDescendants", "includeMapped"), item(3, "isExcluded")],
            "",
            "250.00 250.01 100001 100002",
        ),
        (
            [item(1, "includeDescendants"), item(3, "isExcluded")],
            "--source-codes",
            "250.00 100001 100002",
        ),
        ([item(1, "isExcluded", "includeDescendants"), item(2), item(5)], "", "250.00"),
    ],
)
def test_an_atlas_set_resolves_as_atlas_resolves_it(cli, saved, athena, items, options, codes):
    entry, _ = imported(cli, saved({"items": items}), options)
    assert [code.partition(":")[2] for code in entry.codes] == codes.split()


def test_atlas_export_needs_concept_ids_and_names_what_it_cannot_carry(cli, athena, tmp_path):
    out = tmp_path / "out.json"
    entry = released(cli.workspace, "x", Concept(("SNOMED:100002", "ICD9CM:250.00"), 2))
    assert "no threshold" in exported(cli, "x", "atlas", out)
    assert [each["concept"]["CONCEPT_ID"] for each in json.loads(out.read_text())["items"]] == [
        5,
        2,
    ]
    assert imported(cli, out)[0].codes == entry.codes
    released(cli.workspace, "y", ["OMOP:77", "ICD9CM:311"])
    assert "ICD9CM:311" in cli.error("library export y --format atlas --out", out)
    assert "ICD9CM:311" in exported(cli, "y", "atlas --partial", out)
    assert json.loads(out.read_text())["items"][0]["concept"]["CONCEPT_ID"] == 77


def test_published_atlas_sets_without_a_vocabulary(cli, formats, tmp_path):
    path = formats / "atlas_conceptset_dupixentExpression.json"
    entry, _ = imported(cli, path)
    cli.json("library approve --all --release-text")
    exported(cli, entry.name, "atlas", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == json.loads(path.read_text())
    assert entry.provenance.terms == {"RxNorm:1876402": "Dupixent"}
    refusal = cli.error("library import", formats / "atlas_conceptset_dupilumabExpression.json")
    assert "the descendants of dupilumab" in refusal and "vocab add" in refusal


@pytest.mark.parametrize("name", [*COHORTS, "68_heart_failure_inpatient"])
def test_every_item_of_a_published_cohort_is_kept_or_named(cli, formats, name):
    path = formats / f"ohdsi_cohort_{name}.json"
    assert "cannot resolve" in cli.error("library import", path)
    notices = cli.json("library import --partial", path)["notices"]
    assert any("The cohort itself needs OMOP's vocabulary" in notice for notice in notices)
    for each in json.loads(path.read_text())["ConceptSets"]:
        entry = library.get(cli.workspace, each["name"], or_draft=True)
        for one in each["expression"]["items"]:
            concept = one["concept"]
            code = f"{concept['VOCABULARY_ID']}:{concept['CONCEPT_CODE']}"
            assert code in (entry.provenance.rejected if one.get("isExcluded") else entry.codes)
            if one.get("includeDescendants") and concept.get("STANDARD_CONCEPT") != "N":
                assert f"({concept['CONCEPT_ID']})" in entry.provenance.notes


def test_a_cohort_may_hold_empty_and_namesake_sets(cli, saved, athena):
    sets = [("a", [item(1)]), ("a ", [item(2)]), ("unused", [])]
    cohort = {"ConceptSets": [{"name": n, "expression": {"items": items}} for n, items in sets]}
    result = cli.json("library import", saved(cohort))
    assert [entry["name"] for entry in result["entries"]] == ["a", "a (2)"]
    assert "'unused' has no code, and is left out." in result["notices"]


@pytest.mark.parametrize(
    "name", ["RochelleKnight-hf", "elsie_horne-diabetes", "kurttaylor-depression"]
)
def test_a_published_code_list_needs_its_system_and_goes_out_again(cli, formats, tmp_path, name):
    def rows(path):
        return sorted((row["code"], row["term"]) for row in csv.DictReader(path.open()))

    path = formats / f"opencodelists_user-{name}_icd10.csv"
    assert "--system" in cli.error("library import", path)
    imported(cli, path, "--system ICD10 --name list")
    cli.json("library approve list --release-text")
    exported(cli, "list", "csv", tmp_path / "out.csv")
    assert rows(tmp_path / "out.csv") == rows(path)


def test_who_codes_read_as_the_us_modification_are_checked(cli, formats):
    path = formats / "opencodelists_user-RochelleKnight-hf_icd10.csv"
    entry, notices = imported(cli, path, "--system ICD10CM")
    assert "ICD10CM:I50.22" not in entry.codes
    assert "has ICD10CM:I50.0" in notices and "under it: ICD10CM:I50." in notices
    assert "ICD10CM:I50.22" in imported(cli, path, "--system ICD10CM --children")[0].codes


def test_other_headers_and_a_definition_file(cli, tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("ICD10_code,Description,category\nI10X,High pressure,a\n")
    entry, notices = imported(cli, path, "--system icd10cm")
    assert entry.codes == ("ICD10CM:I10",) and "category" in notices
    path.write_text("code,term,is_included\nE11,Type 2,+\nE119,Plain,-\n")
    assert "holds exclusions" in cli.error("library import --system ICD10CM", path)


def test_csv_cells_stay_text_and_come_back(cli, workspace, tmp_path):
    decisions = (library.CodeDecision("lab:=1+1", True, '@SUM(A1), "quoted"\nnext'),)
    concept = Concept(("lab:=1+1", "ICD9CM:038.9"), 2, "events")
    entry = released(workspace, "x", concept, decisions=decisions)
    exported(cli, "x", "csv", tmp_path / "out.csv")
    cells = [cell for row in csv.reader((tmp_path / "out.csv").open()) for cell in row]
    assert "'=1+1" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    back, _ = imported(cli, tmp_path / "out.csv")
    assert back.hash == entry.hash and decisions[0] in back.provenance.decisions


@pytest.mark.parametrize("format", ["fhir", "atlas", "csv"])
def test_a_rule_is_never_flattened_into_a_list(cli, workspace, tmp_path, format):
    released(workspace, "r", Rule(none=(Concept(("ICD9CM:311",)),)))
    assert "is a rule" in cli.error(f"library export r --format {format} --out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
