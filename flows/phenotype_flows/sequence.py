"""The steps of a run, in order: ingest, generate, build, apply and publish.

Each is a task of the run's one flow: a flow of its own would cost a third of a second.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from datetime import date
from functools import partial
from pathlib import Path

from phenotype_flows.steps import attempt, generate_flow, ingest_flow, publish_flow
from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.building import building
from phenotype_lib.cohort.cohort import KIND, SCORING_KIND
from phenotype_lib.cohort.notes import all_notes
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor, Result
from phenotype_lib.core.names import checked_name
from phenotype_lib.core.passes import Job, together
from phenotype_lib.dataset import open_dataset
from phenotype_lib.dataset.layout import KIND as DATASET
from phenotype_lib.ingest.remarks import on_changes, on_codes, on_rejects
from phenotype_lib.runs.plan import PlannedStep, Request, empty_cohort_notes, plan, require_files
from phenotype_lib.runs.record import Kind
from phenotype_lib.runs.recorder import Recorder
from phenotype_lib.runs.report import load_row, report_of
from phenotype_lib.runs.report_records import LoadRow
from phenotype_lib.runs.spec import Generate, LoadStep, Pipeline
from phenotype_lib.scoring.applying import FILES, write_scores
from phenotype_lib.scoring.batch import scoring
from phenotype_lib.scoring.choice import choose
from phenotype_lib.scoring.report import ApplyManifest
from phenotype_lib.scoring.scheduled_output import require_unscheduled
from phenotype_lib.workspace import Workspace, artefacts


def run_steps(recorder: Recorder, pipeline: Pipeline, request: Request) -> None:
    require_files(pipeline)
    steps = _Steps(recorder, pipeline, plan(recorder.workspace, pipeline, request.versions))
    recorder.note("run", request.notes)
    for load in pipeline.loads:
        steps.ingest(load)
    if pipeline.generate:
        steps.generate(pipeline.generate)
    if steps.planned:
        steps.build(request)
        steps.apply()
    if steps.mistakes:
        named = (
            f"{name}: {error}" if pipeline.cohorts else str(error)
            for name, error in steps.mistakes.items()
        )
        raise PhenoloopError(" ".join(named))
    if pipeline.publish:
        steps.publish(pipeline.publish)


class _Steps:
    def __init__(self, recorder: Recorder, pipeline: Pipeline, planned: list[PlannedStep]) -> None:
        self.recorder, self.pipeline, self.planned = recorder, pipeline, planned
        self.workspace, self.user = recorder.workspace, recorder.run.user
        self.root = str(self.workspace.root)
        self.loads: list[LoadRow] = []
        self.cohorts: dict[str, Cohort] = {}
        self.manifests: dict[str, ApplyManifest] = {}
        """By their folders."""
        self.mistakes: dict[str, PhenoloopError] = {}
        """Of one cohort or folder. They fail the run, but only after the others are done."""

    def ingest(self, load: LoadStep) -> None:
        name, path = checked_name(load.name, DATASET), str(load.path) if load.path else None
        with self._changing("dataset", DATASET, name):
            report = ingest_flow.fn(self.root, path, name, load.format, load.options, self.user)
        whole = bool(path and report["changed"] and not load.options.get("append"))
        self.loads.append(load_row(report, snapshot=whole))
        notes = [*on_changes(report), *on_rejects(report), *on_codes(report)]
        self.recorder.note(f"ingest {name}", notes)
        self._report()

    def generate(self, step: Generate) -> None:
        out, definitions, file = str(step.out), self.pipeline.definitions, str(self.pipeline.file)
        with self.recorder.changing("members", out, lambda: _stamps(step.out.glob("*"))):
            manifest = generate_flow.fn(
                self.root, definitions, step.dataset, out, step.partial, self.user, file
            )
        left_out = [f"Left out {each['name']}: {each['reason']}" for each in manifest["refused"]]
        self.recorder.note("generate", [*left_out, *manifest["warnings"]])
        self._report()

    def build(self, request: Request) -> None:
        specs = {each.spec.name: each.spec for each in self.planned}
        days: dict[str, date | None] = {
            name: request.day
            if not request.if_dated or open_dataset(self.workspace, spec.dataset).dated
            else None
            for name, spec in specs.items()
        }
        self.recorder.set(as_of=next((str(day) for day in days.values() if day), None))
        jobs = {  # sorted, so that two pipelines take the cohorts' locks in one order
            name: partial(building, self.workspace, specs[name], as_of=day, matrix=not day)
            for name, day in sorted(days.items())
        }
        with ExitStack() as marks:
            for name, day in days.items():
                marks.enter_context(self._changing("cohort", SCORING_KIND if day else KIND, name))
            self.cohorts = self._together("build", jobs)
        for name, cohort in self.cohorts.items():
            step = f"build {name}" if self.pipeline.cohorts else "build"
            self.recorder.note(step, all_notes(cohort.summary()))
        self._report()

    def apply(self) -> None:
        jobs = {}
        with ExitStack() as marks:
            for each in self.planned:
                if (out := each.step.out) and each.spec.name in self.cohorts:
                    look = partial(_stamps, [out / file for file in FILES])
                    marks.enter_context(self.recorder.changing("scores", str(out), look))
                    jobs[str(out)] = partial(self._applying, each, out)
            self.manifests = self._together("apply", jobs) if jobs else {}
        self._report()

    def _applying(self, planned: PlannedStep, out: Path) -> Job[ApplyManifest]:
        workspace, step, cohort = self.workspace, planned.step, self.cohorts[planned.spec.name]
        require_unscheduled(workspace, out, but_for=str(self.pipeline.file))
        if not cohort.patient_count:
            self.recorder.note("apply", empty_cohort_notes(step, cohort))
        model, concepts = (planned.versions[0], None) if step.model else (None, planned.versions)
        choice = choose(workspace, cohort, model, concepts)
        scored = yield from scoring(workspace, cohort, choice, step.allow_missing)
        return write_scores(workspace, scored, out, user=self.user)

    def _together(
        self, task: str, jobs: Mapping[str, Callable[[], Job[Result]]]
    ) -> dict[str, Result]:
        def work(_: Workspace, executor: Executor) -> dict[str, Result | PhenoloopError]:
            return together({name: start() for name, start in jobs.items()}, executor)

        results: dict[str, Result] = {}
        for name, outcome in attempt(task, self.root, work).items():
            if isinstance(outcome, PhenoloopError):
                self.mistakes[name] = outcome
            else:
                results[name] = outcome
        return results

    def publish(self, folder: Path) -> None:
        with self.recorder.changing("site", str(folder), lambda: _stamps(folder.rglob("*"))):
            result = publish_flow.fn(self.root, str(folder), self.user)
        self.recorder.note("publish", result["notes"])
        if not self.recorder.run.report:
            self._report()

    def _changing(self, kind: Kind, stored_as: str, name: str) -> AbstractContextManager[None]:
        def look() -> int | None:
            latest = artefacts.latest(self.workspace, stored_as, name)
            return latest.id if latest else None

        return self.recorder.changing(kind, name, look)

    def _report(self) -> None:
        previous = self.recorder.previous() if self.manifests else None
        built = {name: cohort.summary() for name, cohort in self.cohorts.items()}
        results = [
            (built.get(each.spec.name), self.manifests.get(str(each.step.out)))
            for each in self.planned
        ]
        earlier = previous.report if previous else None
        report = report_of(self.workspace.gate, self.pipeline, self.loads, results, earlier)
        self.recorder.set(report=report)


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    found = {path: path.stat() for path in paths if path.is_file()}
    return {path: (stat.st_ino, stat.st_mtime_ns) for path, stat in found.items()}
