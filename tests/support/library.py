"""Small libraries for tests."""

import polars as pl

from phenotype_lib import library, review
from phenotype_lib.authoring import builds
from phenotype_lib.cohort.split import split_of
from phenotype_lib.core.executor import SERIAL
from phenotype_lib.library import Concept, Provenance
from phenotype_lib.library.cohort_files import cohort_draft
from phenotype_lib.models.fitting import fit
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_cohort


def drafted(workspace, name, definition, *, user="ann", **provenance):
    """Save a draft, on top of the one that is there. A list of codes stands for a concept."""
    if isinstance(definition, list):
        definition = Concept(tuple(definition))
    given = Provenance(**provenance)
    seen = library.get_draft(workspace, name)
    base = library.Base(seen.review_hash) if seen else None
    return library.save_draft(workspace, name, definition, user=user, provenance=given, base=base)


def released(workspace, name, definition, **provenance):
    """The next version of a name, written by ann and approved, with its text, by bob."""
    drafted(workspace, name, definition, **provenance)
    return review.approve(workspace, name, user="bob", release=True)


def defined(workspace, name, *, approved=True, **keys):
    """A cohort definition in the library: PSYCH, with these keys in place of its own."""
    draft = cohort_draft(workspace, PSYCH | keys | {"name": name})
    library.save_drafts(workspace, [draft], user="ann")
    return approved and review.approve(workspace, name, user="bob")


def built_here(workspace, ref, executor=SERIAL, dataset="hospital", **options):
    with builds.requested(workspace, ref, dataset=dataset, user="carl", **options) as build:
        builds.run_build(workspace, build["id"], executor)
    return builds.get_build(workspace, build["id"])


def training_ids(prefix, patients):
    """So many ids, all of which fall in the training part."""
    ids = pl.Series([f"{prefix}{10000 + n}" for n in range(3 * patients)])
    return ids.filter(split_of(ids) == "train").to_list()[:patients]


def hospital_library(workspace, patients=400, **keys):
    """The generated hospital's cohort `psych`, its true concepts, and the model `psych`."""
    cohort = hospital_cohort(workspace, patients, **keys)
    for name, codes in CONDITIONS.items():
        released(workspace, name, codes)
    fit(workspace, cohort="psych", user="ann")
    review.approve(workspace, "psych", user="bob")
    return cohort
