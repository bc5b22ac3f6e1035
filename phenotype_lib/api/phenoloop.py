"""One workspace, with a method for each step. Each imports its step when it is first used."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, fields
from datetime import date
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import polars as pl

from phenotype_lib import library, review
from phenotype_lib.api.inputs import File, Table, cohort_file, listed, table_file, table_frame
from phenotype_lib.api.results import CohortTables, Scores, score_table
from phenotype_lib.cohort import Cohort, build, open_cohort
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.small_cells import EXACT
from phenotype_lib.dataset import revisions_of
from phenotype_lib.workspace import Workspace, audit, locks
from phenotype_lib.workspace.workspace import local_user

if TYPE_CHECKING:
    from phenotype_lib.api.charts import Charts
    from phenotype_lib.authoring.counting import CohortPreview
    from phenotype_lib.diagnostics.validate import Validation
    from phenotype_lib.generation.report import GenerateManifest
    from phenotype_lib.ingest.report import LoadReport
    from phenotype_lib.models.card import Card
    from phenotype_lib.review.describe import Description
    from phenotype_lib.review.previewing import Preview
    from phenotype_lib.session.live import LiveSession
    from phenotype_lib.study_tables.analysis_table import AnalysisTable
    from phenotype_lib.study_tables.printing import StudyTable
    from phenotype_lib.vocabulary.releases import AddedVocabulary

P = ParamSpec("P")
R = TypeVar("R")


def _without_cleanup(
    method: Callable[Concatenate["Phenoloop", P], R],
) -> Callable[Concatenate["Phenoloop", P], R]:
    """No cleanup starts while the method runs."""

    @wraps(method)
    def guarded(self: "Phenoloop", /, *arguments: P.args, **options: P.kwargs) -> R:
        with locks.using_store(self.workspace):
            return method(self, *arguments, **options)

    return guarded


class Phenoloop:
    """`workspace` is a folder; by default `$PHENOLOOP_WORKSPACE`, else `./phenoloop-workspace`.

    `user` is the name in versions and the audit trail. `executor` runs the steps over shards.
    A mistake raises `PhenoloopError`, and leaves the workspace as it was.
    """

    def __init__(
        self,
        workspace: File | None = None,
        *,
        user: str | None = None,
        executor: Executor = SERIAL,
    ) -> None:
        self.workspace = Workspace(workspace)
        self.user = user or local_user()
        self.executor = executor

    def ingest(self, events: Table | None, *, name: str, **options: Any) -> "LoadReport":
        """Load events into the dataset `name`, and return the quality report.

        A frame has `patient_id`, `date`, `system` and `code`. `options` are the command's.
        `delete`, `merge` and `reinstate` are tables too. With the first two, `events` may be None.
        """
        from phenotype_lib.ingest import ingest

        tables = {"path": events} | {
            key: options.get(key) for key in ("delete", "merge", "reinstate")
        }
        with ExitStack() as files:
            for key, table in tables.items():
                options[key] = (
                    None
                    if table is None
                    else files.enter_context(table_file(self.workspace, table))
                )
            return ingest(
                self.workspace, name=name, user=self.user, executor=self.executor, **options
            )

    def revisions(self, name: str) -> pl.DataFrame:
        """A row for each revision of a dataset that `revert` can go back to, and its latest."""
        rows = [each.summary() for each in revisions_of(self.workspace, name)]
        return pl.DataFrame([{k: v for k, v in row.items() if k != "systems"} for row in rows])

    def revert(self, name: str, revision: int) -> "LoadReport":
        """Take a dataset back to an earlier revision's rows. Deletions and merges stand."""
        from phenotype_lib.ingest import revert

        return revert(self.workspace, name, revision, user=self.user, executor=self.executor)

    def add_vocabulary(
        self, source: Table, *, name: str, system: str | None = None
    ) -> "AddedVocabulary":
        """Add a download, or a frame of `code`, `name` and optionally `parent`."""
        from phenotype_lib.vocabulary.releases import add_vocabulary

        with table_file(self.workspace, source) as path:
            return add_vocabulary(self.workspace, path, name=name, system=system, user=self.user)

    @_without_cleanup
    def find_codes(self, text: str, *, dataset: str | None = None, limit: int = 20) -> pl.DataFrame:
        """`code` and `name` of the codes that match; within a dataset also `patients`."""
        from phenotype_lib.vocabulary.find import find_codes

        return find_codes(self.workspace, text, dataset=dataset, limit=limit)

    @_without_cleanup
    def build(
        self, cohort: Mapping[str, object] | File, *, as_of: date | str | None = None
    ) -> CohortTables:
        """Build the cohort of a YAML file, or of a dictionary with the same keys."""
        with cohort_file(self.workspace, cohort) as path:
            return self._tables(
                build(self.workspace, path, as_of=as_of, user=self.user, executor=self.executor)
            )

    @_without_cleanup
    def count(self, cohort: Mapping[str, object] | File) -> "CohortPreview":
        """What `build` would find, and what each rule removes by itself. Nothing is stored."""
        from phenotype_lib.authoring.counting import count_cohort
        from phenotype_lib.cohort.reading import read_spec

        with cohort_file(self.workspace, cohort) as path:
            return count_cohort(self.workspace, read_spec(self.workspace, path), user=self.user)

    def generate(
        self, *definitions: File, dataset: str, out: File, partial: bool = False
    ) -> "GenerateManifest":
        """Write the members of ATLAS cohorts, cohort files or library cohorts to `out`."""
        from phenotype_lib.generation import generate

        manifest = generate(
            self.workspace,
            definitions,
            dataset=dataset,
            out=out,
            partial=partial,
            user=self.user,
            executor=self.executor,
        )
        left_out = [f"Left out {each['name']}: {each['reason']}" for each in manifest["refused"]]
        _warn([*left_out, *manifest["warnings"]])
        return manifest

    def cohort(self, name: str) -> CohortTables:
        """The latest build of a cohort."""
        return self._tables(open_cohort(self.workspace, name))

    @_without_cleanup
    def curate(self, cohort: str, **settings: Any) -> "LiveSession":
        """Start a curation session in this process."""
        return self._start("curation", cohort, **settings)

    @_without_cleanup
    def elicit(self, cohort: str, **settings: Any) -> "LiveSession":
        """Start an elicitation session in this process."""
        return self._start("elicitation", cohort, **settings)

    @_without_cleanup
    def resume(self, session: str) -> "LiveSession":
        """Open a stored session, by its id, where it left off."""
        from phenotype_lib.session.live import LiveSession

        return LiveSession(self.workspace, session, user=self.user)

    @_without_cleanup
    def simulate(self, cohort: str, truth: Table, **options: Any) -> pl.DataFrame:
        """Curate with a simulated curator. Returns a row of figures for each restart."""
        from phenotype_lib.code_similarity.for_curation import load_for_curation
        from phenotype_lib.curation.simulate import simulate
        from phenotype_lib.curation.truth import read_truth

        data = load_for_curation(self.workspace, open_cohort(self.workspace, cohort))
        with table_file(self.workspace, truth) as path:
            concepts = read_truth(path, data)
        done = simulate(data, concepts, executor=self.executor, **options)
        return pl.DataFrame([run.figures for run in done.runs])

    def import_concepts(self, concepts: Table, **options: Any) -> list[str]:
        """Make drafts from a frame of `concept` and `code`, or a file. Returns their names."""
        from phenotype_lib.interchange.importing import import_path

        with table_file(self.workspace, concepts) as path:
            imported = import_path(self.workspace, path, user=self.user, **options)
        _warn(imported.notices)
        return [entry.name for entry in imported.entries]

    def approve(
        self, *names: str | Sequence[str], release: bool | Sequence[str] = False
    ) -> list[str]:
        """Make the drafts numbered versions, all or none. Returns their `NAME@V`.

        Free text stays inside, but for what `release` lets out: True, or ids from `preview`.
        """
        drafts = dict.fromkeys(name for each in names for name in listed(each))
        approved = review.approve_all(self.workspace, drafts, user=self.user, release=release)
        return [entry.ref for entry in approved]

    def preview(self, ref: str) -> "Preview":
        """The free `texts` of a draft or version, each with its `id`; and why it is `held_back`."""
        from phenotype_lib.review.previewing import preview

        return preview(self.workspace, ref)

    def release(
        self, ref: str, texts: bool | Sequence[str], *, withhold: Sequence[str] = ()
    ) -> int:
        """Let a version's free text be published: True for all, or ids from `preview`."""
        return review.release_texts(
            self.workspace, [ref], user=self.user, release=texts, withhold=withhold
        )

    def library(self) -> pl.DataFrame:
        """A row for each draft, and for each name's newest version."""
        rows = [asdict(entry) for entry in library.list_entries(self.workspace)]
        return pl.DataFrame(rows, schema=[each.name for each in fields(library.Summary)])

    def show(self, ref: str) -> "Description":
        """All that the library holds on `NAME[@V]`."""
        from phenotype_lib.review.describe import describe

        return describe(self.workspace, ref)

    @_without_cleanup
    def validate(self, *refs: str, reference: Table, **options: Any) -> "Validation":
        """Compare definitions with true labels: a file or frame of `patient_id` and `label`.

        `options`: `dataset`, `cohort`, `column`, `disagreements` and `size`.
        """
        from phenotype_lib.diagnostics.validate import validate

        with table_file(self.workspace, reference) as path:
            found = validate(
                self.workspace,
                refs,
                reference=path,
                user=self.user,
                executor=self.executor,
                **options,
            )
        _warn(found["notes"])
        return found

    def charts(self, ref: str) -> "Charts":
        """Plan, draw and read a definition's chart reviews."""
        from phenotype_lib.api.charts import Charts

        return Charts(self.workspace, ref, self.user, self.executor)

    @_without_cleanup
    def fit(
        self,
        cohort: str,
        *,
        concepts: Sequence[str] | None = None,
        name: str | None = None,
        replace: bool = False,
    ) -> "Card":
        """Fit a draft model on approved concepts (default: all), and return its card.

        `replace` overwrites a draft of that name which is not your own last fit.
        """
        from phenotype_lib.models.card import card_of
        from phenotype_lib.models.fitting import fit

        chosen = None if concepts is None else listed(concepts)
        entry = fit(
            self.workspace,
            cohort=cohort,
            concepts=chosen,
            name=name,
            on_conflict=library.OnConflict(replace=replace),
            user=self.user,
            executor=self.executor,
        )
        return card_of(self.workspace, entry, EXACT)

    @_without_cleanup
    def recalibrate(
        self, model: str, cohort: str, *, replace: bool = False, **options: Any
    ) -> "Card":
        """Make a draft of a model with your patients' risks. `options`: `name`, `allow_missing`."""
        from phenotype_lib.models.card import card_of
        from phenotype_lib.scoring.recalibration import recalibrate

        _make_lists(options)
        options |= {"on_conflict": library.OnConflict(replace=replace), "executor": self.executor}
        entry = recalibrate(self.workspace, model, cohort=cohort, user=self.user, **options)
        return card_of(self.workspace, entry, EXACT)

    @_without_cleanup
    def table1(self, cohort: str, *, exact: bool = False, **options: Any) -> "StudyTable":
        """A cohort at its index, through the gate. `options`: `against` and `concepts`."""
        from phenotype_lib.study_tables.table_one import print_table_one, table_one

        _make_lists(options)
        gate = EXACT if exact else self.workspace.gate
        table = table_one(self.workspace, cohort, gate=gate, executor=self.executor, **options)
        return print_table_one(table, gate)

    @_without_cleanup
    def incidence(
        self, cohort: str, *, by: Sequence[str] = (), exact: bool = False
    ) -> "StudyTable":
        """A cohort's outcome per 1,000 person-years, through the gate."""
        from phenotype_lib.study_tables.incidence import incidence, print_incidence

        gate = EXACT if exact else self.workspace.gate
        return print_incidence(incidence(self.workspace, cohort, gate=gate, by=listed(by)), gate)

    @_without_cleanup
    def analysis_table(self, cohort: str, **options: Any) -> "AnalysisTable":
        """A row for each member, in `.table`, and what its columns mean, in `.dictionary`.

        `options`: `model`, `scores`, `concepts`, `allow_missing`, and for files `out` and `format`.
        """
        from phenotype_lib.study_tables.analysis_table import analysis_table

        _make_lists(options)
        made = analysis_table(
            self.workspace, cohort, user=self.user, executor=self.executor, **options
        )
        _warn(made.warnings)
        return made

    def apply(self, cohort: str, **options: Any) -> Scores:
        """Score every patient of a cohort.

        `options`: `model`, `concepts`, `as_of`, `dataset`, `draft` and `allow_missing`.
        """
        from phenotype_lib.scoring import score_cohort

        _make_lists(options)
        with locks.using_store(self.workspace):
            scored = score_cohort(self.workspace, cohort=cohort, executor=self.executor, **options)
            _warn(scored.manifest["warnings"])
            self._record("apply", cohort, used=[entry.ref for entry in scored.choice.entries])
            return Scores(scored.features.collect(), scored.predictions, scored.manifest)

    def score(
        self,
        events: Table,
        *,
        model: str,
        patients: Table | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Score events that are in no dataset. Returns a row for each patient, with reasons.

        Where the model cannot score a patient, `unscored` says why.
        """
        from phenotype_lib.scoring import score_events

        _make_lists(options)
        scored = score_events(
            self.workspace,
            model=model,
            events=table_frame(events),
            patients=None if patients is None else table_frame(patients),
            user=self.user,
            **options,
        )
        _warn(scored["warnings"])
        return score_table(scored["results"], scored["unscored"])

    def _start(self, kind: str, cohort: str, /, **settings: Any) -> "LiveSession":
        from phenotype_lib.session.log import create_session

        record = create_session(
            self.workspace, kind=kind, cohort=cohort, settings=settings, owner=self.user
        )
        return self.resume(record.id)

    def _tables(self, cohort: Cohort) -> CohortTables:
        self._record("export cohort", cohort.name, format="frames")
        return CohortTables(cohort.name, cohort)

    def _record(self, action: str, subject: str, **detail: Any) -> None:
        with self.workspace.db.begin() as db:
            audit.record(db, self.user, action, subject, **detail)


def _make_lists(options: dict[str, object]) -> None:
    for key in ("concepts", "allow_missing"):
        if isinstance(names := options.get(key), Iterable):
            options[key] = listed(names)


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
