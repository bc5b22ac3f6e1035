"""Public data sets as patients, codes and labels, and as the files that Phenoloop reads."""

from dataclasses import dataclass, replace

import polars as pl


@dataclass(frozen=True)
class Corpus:
    name: str
    events: pl.DataFrame
    """patient_id, system, code, count"""
    labels: pl.DataFrame
    """patient_id, label"""

    def labelled(self, label):
        """With a label computed from `pl.col("label")`; those for whom it is null leave."""
        return self._of(self.labels.with_columns(label.alias("label")).drop_nulls())

    def balanced(self, seed=0):
        """With as many patients of each class as the smaller has."""
        classes = self.labels.sort("label", "patient_id").partition_by("label")
        size = min(map(len, classes))
        return self._of(pl.concat([part.sample(size, seed=seed) for part in classes]))

    def sample(self, patients, seed=0):
        return self._of(self.labels.sample(patients, seed=seed))

    def commonest(self, codes):
        """With only that many codes, those that most patients have."""
        keys = ["system", "code"]
        sizes = self.events.group_by(keys).agg(size=pl.col("patient_id").n_unique())
        kept = sizes.sort("size", *keys, descending=True).head(codes)
        return replace(self, events=self.events.join(kept, on=keys, how="semi"))

    def write(self, folder, min_patients=1):
        """Write events.csv, labels.csv and cohort.yaml; return the last one's path."""
        folder.mkdir(parents=True, exist_ok=True)
        self.events.sort(self.events.columns).write_csv(folder / "events.csv")
        self.labels.sort("patient_id").write_csv(folder / "labels.csv")
        spec = folder / "cohort.yaml"
        spec.write_text(
            f"name: {self.name}\ndataset: {self.name}\n"
            f"features: {{min_patients: {min_patients}}}\n"
            "outcome: {table: labels.csv, column: label}\n"
        )
        return spec

    def build(self, workspace, folder, min_patients=1):
        """Ingest the corpus and build its cohort, both under its name."""
        from phenotype_lib.cohort import build, open_cohort
        from phenotype_lib.ingest import ingest

        spec = self.write(folder, min_patients)
        ingest(workspace, folder / "events.csv", name=self.name)
        build(workspace, spec)
        return open_cohort(workspace, self.name)

    def _of(self, labels):
        events = self.events.join(labels, on="patient_id", how="semi")
        return replace(self, events=events, labels=labels)


def _read(path):
    return pl.read_csv(path, infer_schema=False)


def _words(counts):
    return counts.select(
        patient_id="doc", system=pl.lit("word"), code="term", count=pl.col("count").cast(int)
    )


def cora(data):
    """Papers and their words; the label is log(1 + citations)."""
    docs = _read(data / "text_cora" / "docs.csv.gz")
    labels = docs.select(patient_id="doc", label=pl.col("n_citations").cast(float).log1p())
    return Corpus("cora", _words(_read(data / "text_cora" / "counts.csv.gz")), labels)


def restaurants(data):
    """Restaurant reviews and their stemmed word pairs; the label is the overall stars."""
    ratings = _read(data / "text_we8there" / "ratings.csv.gz")
    labels = ratings.select(patient_id="doc", label=pl.col("Overall").cast(float))
    return Corpus("restaurants", _words(_read(data / "text_we8there" / "counts.csv.gz")), labels)


def clothing(data):
    """Clothing reviews and their words, without stop words; the label is the stars."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    reviews = _read(data / "text_clothing_reviews" / "reviews.csv.gz")
    reviews = reviews.with_row_index("doc").cast({"doc": str}).drop_nulls("Review Text")
    text = pl.concat_str("Title", "Review Text", separator=" ", ignore_nulls=True)
    counts = (
        reviews.select("doc", term=text.str.to_lowercase().str.extract_all("[a-z]{3,}"))
        .explode("term")
        .filter(~pl.col("term").is_in(list(ENGLISH_STOP_WORDS)))
        .group_by("doc", "term")
        .len("count")
    )
    labels = reviews.select(patient_id="doc", label=pl.col("Rating").cast(float))
    return Corpus("clothing", _words(counts), labels)


def good_or_bad(reviews):
    """Reviews as in the concept paper: 4 or 5 stars against 1 or 2, in equal numbers."""
    stars = pl.col("label")
    return reviews.labelled(pl.when(stars >= 4).then(1).when(stars <= 2).then(0)).balanced()


def nhds(data, label=None):
    """Adults' hospital stays. `label` is an expression over the survey's columns, all text;
    by default, log(days of care)."""
    stays = _read(data / "nhds2010" / "nhds2010.csv.gz").rename({"id": "patient_id"})
    stays = stays.filter(pl.col("age_unit") == "years", pl.col("age").cast(int) >= 18)
    label = pl.col("care_days").cast(float).log() if label is None else label
    events = pl.concat(
        stays.unpivot(pl.selectors.matches(columns), index="patient_id", value_name="code").select(
            "patient_id", system=pl.lit(system), code="code", count=pl.lit(1)
        )
        for system, columns in [("ICD9CM", r"^dx\d\d$"), ("ICD9Proc", r"^pc\d\d$")]
    )
    events = events.filter(pl.col("code") != "")
    return Corpus("nhds", events, stays.select("patient_id", label=label)).labelled(pl.col("label"))
