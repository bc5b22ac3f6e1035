"""Code lists go in as people publish them."""

import json

import polars as pl
import pytest
import xlsxwriter

from phenotype_lib import library
from phenotype_lib.core.codes import CodeError, canonical, entries_of, expand
from phenotype_lib.criteria import Events
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.interchange.fhir_terms import code_of
from phenotype_lib.sources.meds_codes import split_code
from tests.support.events import make_dataset

ICD9, ICD10 = "http://hl7.org/fhir/sid/icd-9-cm", "http://hl7.org/fhir/sid/icd-10-cm"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        if isinstance(content, dict):
            resource = {"resourceType": "ValueSet", "status": "active", **content}
            (path := tmp_path / "list.json").write_text(json.dumps(resource))
        else:
            (path := tmp_path / "list.csv").write_text(content)
        return path

    return save


def imported(cli, path, options="", name="list"):
    cli.json(f"library import --replace {options}", path)
    return library.get(cli.workspace, f"{name}@draft")


def bare(codes):
    return " ".join(code.partition(":")[2] for code in codes)


@pytest.mark.parametrize(
    ("header", "keep", "drop"),
    [
        ("Exclude", "false", "TRUE"),
        ("excluded", "", "x"),
        ("include", "1", "0"),
        ("Include", "y", ""),
        ("inclusion_type", "Include", "Exclude"),
    ],
)
def test_excluded_rows_are_rejected_even_under_a_wildcard(cli, saved, header, keep, drop):
    path = saved(f"code,{header}\nJ45.2x,{keep}\nJ45.31,{keep}\nJ45.22,{drop}\nJ45.3*,{drop}\n")
    entry = imported(cli, path, "--system ICD10CM")
    assert bare(entry.codes) == "J45.20 J45.21"
    assert bare(sorted(entry.provenance.rejected)) == "J45.22 J45.30 J45.31 J45.32"


def test_the_files_own_systems_hold(cli, saved):
    rows = f"V56.0,ICD-9-CM\nZ99.2,\n39.95,{ICD9}\nN18.6,2.16.840.1.113883.6.90\n"
    entry = imported(cli, saved(f"Code,Code System\n{rows}"), "--system ICD10CM --children")
    assert entry.codes == ("ICD10CM:N18.6", "ICD10CM:Z99.2", "ICD9CM:V56.0", "ICD9Proc:39.95")
    other = saved("code,code_type\nN18.6,diagnosis\n")
    assert imported(cli, other, "--system ICD10CM").codes == ("ICD10CM:N18.6",)
    for text in ("system,code\nhttp://example.org/x,1\n", "icd_code,icd_version\nV560,9\n"):
        assert "unknown code system" in cli.error("library import --system ICD10CM", saved(text))


@pytest.mark.parametrize(
    ("system", "text", "entries"),
    [
        ("ICD10CM", "I21.x", "I21*"),
        ("ICD10CM", "I21.-", "I21*"),
        ("ICD10CM", "E11.x1", "E11.?1"),
        ("ICD10CM", "T36.0X1A", "T36.0X1A"),
        ("ICD10CM", "S02.0xxA", "S02.0XXA"),
        ("ICD10CM", "X00", "X00"),
        ("ICD9CM", "250.XX", "250*"),
        ("ICD9CM", "428%", "428*"),
        ("ICD9CM", "250.x0", "250.?0"),
        ("ICD9CM", "410.x \u2013 412.x", "410* 411* 412*"),
        ("ICD9CM", "E800-E801", "E800* E801*"),
        ("ICD10CM", "C78-80", "C78* C79* C80*"),
        ("CPT4", "99211-99213", "99211 99212 99213"),
        ("ICD10PCS", "3E0234X", "3E0234X"),
        ("lab", "a-x", "a-x"),
    ],
)
def test_wildcards_and_ranges_mean_what_papers_mean(system, text, entries):
    assert bare(entries_of(system, text)) == entries


def test_a_range_holds_just_the_codes_between_its_ends():
    codes = [f"{n / 100:06.2f}" for n in range(9000, 11200, 7)]
    for low, high in [("095", "104"), ("099.4", "110.25"), ("100.00", "100.5"), ("091.03", "109")]:
        found = expand(entries_of("ICD9CM", f"{low}-{high}"), [f"ICD9CM:{c}" for c in codes])
        assert bare(found.codes).split() == [
            c for c in codes if low <= c and c[: len(high)] <= high
        ]
    for text in ("414-410", "800-V91"):
        with pytest.raises(CodeError, match="range"):
            entries_of("ICD9CM", text)


def test_a_cohort_takes_them_too(cli, workspace, tmp_path):
    make_dataset(
        workspace, "patient_id | code\na | ICD10CM:I21.4\nb | ICD9CM:412\nc | ICD10CM:J45.909"
    )
    rule = '{codes: ["ICD10CM:I21.x", "ICD9CM:410-414"]}'
    (tmp_path / "c.yaml").write_text(f"name: c\ndataset: hospital\nexclude: [{rule}]\n")
    cli.run("build", tmp_path / "c.yaml", "--out", tmp_path / "built")
    assert pl.read_parquet(tmp_path / "built" / "cohort.parquet")["patient_id"].to_list() == ["c"]


def test_other_headers(cli, saved):
    assert bare(imported(cli, saved("CTV3Code,Term\nXE0oh,a\n"), "--system CTV3").codes) == "XE0oh"
    path = saved("Disease,ICD9 codes,ICD10code\ngout,274.9|274.00,M10.9\nflu,487.1,J11.1\n")
    assert "--column" in cli.error("library import --system ICD9CM", path)
    options = "--system ICD9CM --column icd9_codes --column concept=Disease"
    assert bare(imported(cli, path, options, "gout").codes) == "274.00 274.9"


def test_a_workbook_with_its_facts_above_the_codes(cli, tmp_path):
    facts = [("Value Set Name", "Gout"), ("Code System", "ICD10CM"), ()]
    codes = [("Code", "Description", "Code System"), ("90560007", "Gout", "SNOMEDCT")]
    with xlsxwriter.Workbook(tmp_path / "list.xlsx") as book:
        for rows in (facts, facts + codes):
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    assert imported(cli, tmp_path / "list.xlsx").codes == ("SNOMED:90560007",)


def test_every_bad_row_is_named_and_the_rest_can_be_taken(cli, saved):
    path = saved("concept,code\na,ICD9CM:311\n" + "a,ICD9CM:38.9\n" * 12 + "b,\n")
    error = cli.error("library import", path)
    assert all(f"row {row}:" in error for row in range(3, 16))
    entry = imported(cli, path, "--partial", "a")
    assert entry.codes == ("ICD9CM:311",) and "row 14" in entry.provenance.notes


@pytest.mark.parametrize(
    ("uri", "code"),
    [
        ("http://terminology.hl7.org/CodeSystem/HCPCS", "HCPCS:J1815"),
        ("http://www.nlm.nih.gov/research/umls/hcpcs", "HCPCS:J1815"),
        ("http://terminology.hl7.org/CodeSystem/icd9cm", "ICD9CM:038.9"),
        ("http://terminology.hl7.org/CodeSystem/icd9cm", "ICD9Proc:38.93"),
        ("http://hl7.org/fhir/sid/icd-10", "ICD10:I50.0"),
    ],
)
def test_other_uris_of_a_system(uri, code):
    assert code_of(uri, bare([code])) == code


def filtered(system, op, value):
    rule = {"property": "concept", "op": op, "value": value}
    return {"compose": {"include": [{"system": system, "filter": [rule]}]}}


def test_a_reference_set_and_a_cut_expansion_are_gaps(cli, saved):
    members = saved(filtered("http://snomed.info/sct", "in", "723264001"))
    assert "reference set 723264001" in cli.error("library import", members)
    mark = {"url": "http://hl7.org/fhir/StructureDefinition/valueset-toocostly"}
    expansion = {
        "timestamp": "2024-01-01T00:00:00Z",
        "extension": [{**mark, "valueBoolean": True}],
        "contains": [{"system": ICD10, "code": "I10"}],
    }
    assert "toocostly" in cli.error("library import", saved({"expansion": expansion}))


def test_is_a_takes_in_codes_that_only_the_data_has(cli, saved, workspace):
    make_dataset(workspace, "patient_id | code\n1 | ICD10CM:E66.819")
    codes = imported(cli, saved(filtered(ICD10, "is-a", "E66"))).codes
    assert {"ICD10CM:E66.811", "ICD10CM:E66.819"} <= set(codes)


def test_a_nine_digit_ndc_is_a_product():
    assert (
        canonical(*split_code("NDC/000931113")) == canonical("NDC", "0093-1113") == "NDC:000931113"
    )
    assert canonical(*split_code("NDC/502420040")) == "NDC:50242-0040"
    with pytest.raises(CodeError, match="lost zeros"):
        canonical("NDC", "378180110")


def test_who_codes_match_in_every_spelling_that_was_ever_stored(cli, saved):
    assert bare(imported(cli, saved("code\nI500\nI10X\n"), "--system ICD-10").codes) == "I10 I50.0"
    stored = ["ICD10:I500", "ICD10:I50.0", "ICD-10:I500", "hl7.org/fhir/sid/icd-10:I50.0"]
    others = ["ICD10:I501", "ICD10CM:I50.0"]
    ids = CodeIds(pl.DataFrame({"code": stored + others}).with_row_index("code_id"))
    for entry in (*stored, "ICD10:I500*", "ICD10:I50.0*"):
        assert ids.of(Events((entry,))) == [0, 1, 2, 3]
