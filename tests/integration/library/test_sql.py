"""Exported SQL, run on DuckDB and on PostgreSQL, against what `apply` computes."""

import datetime
import random
from dataclasses import replace

import duckdb
import polars as pl
import psycopg
import pytest

from phenotype_lib import library
from phenotype_lib.cohort.export import export_cohort, member_table
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count, Events, Group
from phenotype_lib.dataset import open_dataset
from phenotype_lib.ingest import ingest
from phenotype_lib.interchange.exporting import export
from phenotype_lib.interchange.sql import Target
from phenotype_lib.interchange.sql.query import Query
from phenotype_lib.library import Concept, ModelDefinition, Rule
from phenotype_lib.models.model import CODE, Input, Model
from phenotype_lib.scoring import score_cohort
from phenotype_lib.sources.omop import TABLES
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.cohorts import CONDITIONS, NOISE, hospital_tables, make_cohort
from tests.support.events import event_table, make_dataset, table
from tests.support.library import hospital_library, released

TYPES = {pl.String: "VARCHAR", pl.Date: "DATE", pl.Int64: "BIGINT"}


class Databases:
    """The same tables in both, and a query's rows if both give the same."""

    def __init__(self, postgres):
        self.duck, self.postgres = duckdb.connect(config={"threads": 1}), postgres

    def load(self, **frames):
        for name, frame in frames.items():
            self.duck.from_arrow(frame.to_arrow()).create(name)
            types = (f'"{c}" {TYPES[kind.base_type()]}' for c, kind in frame.schema.items())
            self.postgres.execute(f"CREATE TABLE {name} ({', '.join(types)})")
            with self.postgres.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.write_csv(include_header=False))
            self.postgres.execute(f"ANALYZE {name}")

    def results(self, query):
        for cursor in (self.duck.execute(query), self.postgres.execute(query)):
            columns = [column[0] for column in cursor.description]
            rows = pl.DataFrame(cursor.fetchall(), schema=columns, orient="row")
            yield rows.with_columns(pl.col("patient_id").cast(pl.String)).sort("patient_id")

    def patients(self, query):
        duck, postgres = (rows["patient_id"].to_list() for rows in self.results(query))
        assert duck == postgres
        return duck


@pytest.fixture
def databases(postgres_url):
    with psycopg.connect(postgres_url.replace("+psycopg", ""), autocommit=True) as postgres:
        postgres.execute("SET jit = off")
        yield Databases(postgres)


def sql(workspace, ref, **options):
    return export(workspace, ref, format="sql", user="ann", allow=True, **options).text


def members(cohort):
    return member_table(cohort).select("patient_id", "index_date")


def assert_selects_as_apply(workspace, databases, definitions, **options):
    """Returns how many patients each definition finds."""
    for name, definition in definitions.items():
        released(workspace, name, definition)
    needs = {system for name in definitions for system in library.get(workspace, name).systems}
    scored = score_cohort(workspace, cohort="psych", concepts=[*definitions], allow_missing=needs)
    features = scored.features.collect()
    for name in definitions:
        expected = features.filter(features[name] == 1)["patient_id"].sort().to_list()
        assert databases.patients(sql(workspace, name, cohort="psych", **options)) == expected, name
    return {name: features[name].sum() for name in definitions}


def generated(draw, codes, depth=0):
    if depth == 2 or draw.random() < 0.25 + 0.3 * depth:
        chosen = tuple(draw.sample(codes, draw.randint(1, 5)))
        return Concept(chosen, draw.choice([1, 1, 2, 3]), draw.choice(["days", "events"]))
    if draw.random() < 0.3:
        parts = tuple(generated(draw, codes, depth + 1) for _ in range(3))
        return Group(parts, *draw.choice([(2, None), (None, 1), (1, 2), (3, 3)]))
    sizes = draw.choice([(2, 0, 0), (0, 2, 0), (0, 0, 1), (1, 2, 1), (1, 0, 1)])
    groups = [tuple(generated(draw, codes, depth + 1) for _ in range(size)) for size in sizes]
    return Rule(
        *groups,
        days=draw.choice([(None, None), (-180, None), (None, -30), (-200, -100)]),
        age=draw.choice([(None, None), (None, None), (40, None), (None, 60), (30, 70)]),
        sex=draw.choice([None, None, "F", "M"]),
    )


@pytest.mark.parametrize(("as_of", "seed"), [(None, 0), ("2012-09-01", 1)])
def test_generated_rules_select_the_patients_that_apply_does(workspace, databases, as_of, seed):
    tables = hospital_tables(300)
    # Same-day repeats, counts above one, and patients of unknown age and sex.
    events = pl.concat([tables["events"], tables["events"].gather_every(3)])
    events = events.with_columns(count=(pl.int_range(pl.len()) % 7 // 3).cast(pl.String))
    people = tables["patients"].head(270)
    make_dataset(workspace, events, patients=people, shards=2)
    spec = {"index": {"first": ["RxNorm:36437"]}, "features": {"days": [-300, 200]}}
    cohort = make_cohort(workspace, **spec, as_of=as_of)
    databases.load(events=event_table(events), patients=people, cohort=members(cohort))
    draw, codes = random.Random(seed), [*NOISE, *(c for each in CONDITIONS.values() for c in each)]
    definitions = {f"rule {number}": generated(draw, codes) for number in range(12)}
    sizes = assert_selects_as_apply(workspace, databases, definitions)
    assert sum(0 < size < cohort.size for size in sizes.values()) >= 7


def test_window_edges_and_birthdays(workspace, databases):
    events = event_table("""
        patient_id | date       | code
        early      | 2020-01-29 | ICD9CM:311
        first      | 2020-01-30 | ICD9CM:311
        last       | 2020-02-28 | ICD9CM:311
        late       | 2020-02-29 | ICD9CM:311
    """)
    people = table("""
        patient_id | birth_date | sex
        early      | 2002-03-01 | female
        first      | 2002-02-28 | F
        last       | 2000-02-29 | m
        late       |            |
    """)
    make_dataset(workspace, events, patients=people)
    spec = "{index: {date: 2020-02-29}, prior_observation: 0, features: {days: [null, 0]}}"
    databases.load(events=events, patients=people, cohort=members(make_cohort(workspace, spec)))
    rules = {
        "month": Rule(all=(Concept(("ICD9CM:311",)),), days=(-30, -1)),
        "adult": Rule(age=(18, 19)),
        "not a woman": Rule(none=(Rule(sex="F"),)),
    }
    assert_selects_as_apply(workspace, databases, rules)
    found = [databases.patients(sql(workspace, name, cohort="psych")) for name in rules]
    assert found == [["first", "last"], ["first"], ["last", "late"]]


def test_codes_match_in_every_spelling_that_ingest_takes(workspace, databases):
    events = table("""
        patient_id | system    | code
        dotted     | ICD9CM    | 038.9
        bare       | icd-9-cm  | 0389
        lower      | ICD10CM   | e11.9
        stop       | ICD9CM    | 311.
        cpt        | HCPCS     | 99213
        ndc        | NDC       | 0002-1433-80
        local      | word      | Crispy
        x damaged  | ICD9CM    | 38.9
        x other    | ICD9Proc  | 0389
        x case     | word      | crispy
    """)
    make_dataset(workspace, events, max_rejected=0.5)
    databases.load(events=events, cohort=members(make_cohort(workspace)))
    codes = ["ICD9CM:038.9", "ICD10CM:E11.9", "ICD9CM:311", "CPT4:99213", "NDC:00002143380"]
    assert_selects_as_apply(workspace, databases, {"mixed": [*codes, "word:Crispy"]})
    expected = ["bare", "cpt", "dotted", "local", "lower", "ndc", "stop"]
    assert databases.patients(sql(workspace, "mixed")) == expected


def test_days_are_events_in_undated_data(workspace, databases):
    events = event_table("patient_id|code\na|ICD9CM:311\na|ICD9CM:311\nb|ICD9CM:311")
    make_dataset(workspace, events)
    databases.load(events=events)
    released(workspace, "twice", Concept(("ICD9CM:311",), 2, "days"))
    assert databases.patients(sql(workspace, "twice")) == ["a"]


def test_names_notes_and_codes_stay_text(workspace, databases):
    code = "local:it's \\'); DROP TABLE events; --"
    events = pl.DataFrame({"patient_id": ["a", "b"], "code": [code, "local:plain"]})
    make_dataset(workspace, events)
    databases.load(events=event_table(events))
    name = "x\"; DROP TABLE events; -- */ Crohn's"
    entry = released(workspace, name, [code], notes="one\nDROP TABLE events;")
    model = Model("c2y", "numeric", 1.0, (Input.pinning(entry, 2.0),))
    released(workspace, "model", ModelDefinition(model.to_json()))
    assert databases.patients(sql(workspace, name)) == ["a"]
    for rows in databases.results(sql(workspace, "model")):
        assert rows.to_dict(as_series=False) == {
            "patient_id": ["a", "b"],
            name: [1, 0],
            "prediction": [3.0, 1.0],
        }


def test_a_model_gives_the_features_and_probabilities_of_apply(workspace, databases):
    features = {"days": [-365, -1], "covariates": ["age", "sex"]}
    cohort = hospital_library(workspace, features=features)
    fitted = library.get(workspace, "psych")
    model = Model.of(fitted)
    model = replace(model, inputs=(*model.inputs, *(Input(CODE, c, -0.3) for c in NOISE[1:])))
    baseline = fitted.provenance.baseline
    released(workspace, "psych", ModelDefinition(model.to_json()), baseline=baseline)
    tables = hospital_tables()
    events, people = event_table(tables["events"]), tables["patients"]
    databases.load(events=events, patients=people, cohort=members(cohort))
    scored = score_cohort(workspace, cohort="psych")
    expected = scored.features.collect().join(scored.predictions, "patient_id").sort("patient_id")
    assert len(model.inputs) == 10
    for rows in databases.results(sql(workspace, "psych")):
        assert rows.drop("probability").rows() == expected[rows.columns[:-1]].rows()
        assert rows["probability"].to_list() == pytest.approx(expected["probability"], abs=1e-12)


def test_a_window_needs_an_index(workspace):
    make_dataset(workspace, "patient_id|date|code\na|2020-01-01|ICD9CM:311")
    make_cohort(workspace)
    released(workspace, "recent", Rule(all=(Concept(("ICD9CM:311",)),), days=(-30, 0)))
    assert "FROM cohort" in sql(workspace, "recent")
    with pytest.raises(PhenoloopError, match="no index date"):
        sql(workspace, "recent", cohort="psych")


def test_a_criterion_that_sql_cannot_express_is_refused_by_name():
    first = Count(Events(("ICD9CM:311",), first_ever=True))
    with pytest.raises(PhenoloopError, match="cannot say `first"):
        Query(Target(), indexed=False).holds(Group((first,)))


def test_products_count_as_their_ingredients(workspace, databases, public_data):
    add_vocabulary(workspace, public_data / "vocab_rxnorm")
    path = public_data / "mimic3_demo" / "PRESCRIPTIONS.csv.gz"
    rows = pl.read_csv(path, infer_schema=False).filter(pl.col("ndc").str.len_chars() == 11)
    events = rows.select(patient_id="subject_id", system=pl.lit("NDC"), code="ndc")
    dataset = make_dataset(workspace, events)
    databases.load(events=events, cohort=members(make_cohort(workspace)))
    parts = dataset.codings.drugs.group_by("code").agg("target").sort("code")["target"].to_list()
    combined = next(both for both in parts if len(both) > 1)
    common = dataset.codes().filter(system="RxNorm").top_k(3, by="events")["code"]
    drugs = {"combined": Concept(tuple(combined), 2), "common": Concept(tuple(common), 8)}
    package = dataset.codings.drugs.filter(target=common[0]).sort("code")["code"][0]
    drugs["package"] = Concept((package,))
    drugs["others"] = Count(Events((common[0],), without=(package,)))
    sizes = assert_selects_as_apply(workspace, databases, drugs)
    assert all(0 < size < 90 for size in sizes.values())


def omop_table(path):
    """Typed as the CDM types it."""
    rows = pl.read_csv(path, infer_schema=False).rename(str.lower)
    numbers = pl.col("^(person|.*concept)_id$", "^.*_of_birth$")
    dates = pl.col("^.*_date(time)?$").str.head(10).str.to_date("%Y-%m-%d", strict=False)
    return rows.with_columns(numbers.str.strip_suffix(".0").cast(pl.Int64), dates)


@pytest.mark.parametrize(
    ("export_name", "format", "concepts"),
    [
        ("eunomia_gibleed", "omop", "concept"),
        ("eunomia_gibleed", "omop-standard", "concept"),
        ("mimic4_demo_omop", "omop", "2b_concept"),
    ],
)
def test_omop_gives_the_patients_of_apply(
    workspace, databases, public_data, tmp_path, export_name, format, concepts
):
    folder = public_data / export_name
    ingest(workspace, folder, name="hospital", format=format, data_start=datetime.date(1900, 1, 1))
    counted = open_dataset(workspace, "hospital").codes().sort("patients", "code", descending=True)
    codes = counted.group_by("system", maintain_order=True).head(6)["code"].to_list()
    spec = {"index": {"last": codes}, "prior_observation": 0, "features": {"days": [None, 0]}}
    export_cohort(workspace, make_cohort(workspace, **spec), tmp_path, format="ohdsi", cohort_id=7)
    names = ("person", "condition_occurrence", "drug_exposure", "procedure_occurrence")
    names += ("visit_occurrence",)
    databases.load(
        **{name: omop_table(folder / f"{name}.csv.gz") for name in names},
        concept=omop_table(folder / f"{concepts}.csv.gz"),
        cohort=pl.read_csv(tmp_path / "cohort.csv", try_parse_dates=True),
    )
    draw = random.Random(1)
    definitions = {f"rule {number}": generated(draw, codes) for number in range(4)}
    for system, some in counted.group_by("system"):
        definitions[system[0]] = Concept(tuple(some["code"].head(4)), 3, "events")
    sizes = assert_selects_as_apply(workspace, databases, definitions, schema="omop", cohort_id=7)
    assert sum(size > 0 for size in sizes.values()) >= 4


@pytest.mark.parametrize("schema", ["omop", "omop-standard"])
def test_without_a_dataset_all_six_omop_tables_are_read(workspace, databases, schema):
    """Both have the standard concept 5, and the first was recorded under another code."""
    for own, (name, (prefix, date)) in enumerate(TABLES.items(), 6):
        rows = {
            "person_id": [1, 2],
            date: [datetime.date(2020, 1, 1)] * 2,
            f"{prefix}_concept_id": [5, 5],
            f"{prefix}_source_concept_id": [own, 0],
            f"{prefix}_source_value": ["a", "b"],
        }
        databases.load(**{name: pl.DataFrame(rows)})
    concept = {"concept_id": [5], "vocabulary_id": ["SNOMED"], "concept_code": ["100005"]}
    databases.load(person=pl.DataFrame({"person_id": [1, 2]}), concept=pl.DataFrame(concept))
    released(workspace, "x", Concept(("SNOMED:100005",), 6, "events"))
    assert databases.patients(sql(workspace, "x", schema=schema)) == ["1", "2"]
