"""The steps of a run, in order: ingest, generate, build, apply and publish.

Each is a task of the run's one flow: a flow of its own would cost a third of a second.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path

from phenotype_flows.steps import (
    Build,
    apply_flow,
    build_flow,
    generate_flow,
    ingest_flow,
    publish_flow,
)
from phenotype_lib.cohort.cohort import KIND, SCORING_KIND
from phenotype_lib.cohort.notes import all_notes
from phenotype_lib.core.names import checked_name
from phenotype_lib.dataset import open_dataset
from phenotype_lib.dataset.layout import KIND as DATASET
from phenotype_lib.ingest.remarks import on_changes, on_codes, on_rejects
from phenotype_lib.runs.plan import Plan, Request, empty_cohort_notes, plan, require_files
from phenotype_lib.runs.record import Kind
from phenotype_lib.runs.recorder import Recorder
from phenotype_lib.runs.report import load_row, run_report
from phenotype_lib.runs.report_records import LoadRow
from phenotype_lib.runs.spec import Generate, Load, Pipeline
from phenotype_lib.scoring.applying import FILES
from phenotype_lib.scoring.report import ApplyManifest
from phenotype_lib.workspace import artefacts


def run_steps(recorder: Recorder, pipeline: Pipeline, request: Request) -> None:
    workspace, day = recorder.workspace, request.day
    require_files(pipeline)
    planned = plan(workspace, pipeline, request.versions)
    recorder.note("run", request.notes)
    steps = _Steps(recorder, pipeline, planned)
    for load in pipeline.loads:
        steps.ingest(load)
    if pipeline.generate:
        steps.generate(pipeline.generate)
    if planned.dataset:
        if request.if_dated and not open_dataset(workspace, planned.dataset).dated:
            day = None
        recorder.set(as_of=day and str(day))
        cohort = steps.build(day)
        if pipeline.out:
            if not cohort["patients"]:
                dataset = open_dataset(workspace, planned.dataset)
                recorder.note("apply", empty_cohort_notes(pipeline, dataset, day))
            steps.apply(cohort["artefact"], pipeline.out)
    if pipeline.publish:
        steps.publish(pipeline.publish)


class _Steps:
    def __init__(self, recorder: Recorder, pipeline: Pipeline, planned: Plan) -> None:
        self.recorder, self.pipeline, self.planned = recorder, pipeline, planned
        self.workspace, self.user = recorder.workspace, recorder.run.user
        self.root = str(self.workspace.root)
        self.loads: list[LoadRow] = []
        self.cohort: Build | None = None

    def ingest(self, load: Load) -> None:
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

    def build(self, day: date | None) -> Build:
        with self._changing("cohort", SCORING_KIND if day else KIND, str(self.planned.cohort)):
            self.cohort = built = build_flow.fn(self.root, str(self.pipeline.cohort), day)
        self.recorder.note("build", all_notes(built))
        self._report()
        return built

    def apply(self, cohort: int, out: Path) -> None:
        pipeline, versions = self.pipeline, self.planned.versions
        model, concepts = (versions[0], None) if pipeline.model else (None, versions)
        allowed = list(pipeline.allow_missing)
        with self.recorder.changing("scores", str(out), lambda: _stamps(out / f for f in FILES)):
            manifest = apply_flow.fn(
                self.root, cohort, str(out), model, concepts, allowed, self.user, str(pipeline.file)
            )
        self._report(manifest)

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

    def _report(self, manifest: ApplyManifest | None = None) -> None:
        previous = self.recorder.previous() if manifest else None
        report = run_report(
            self.workspace.gate,
            loads=self.loads,
            cohort=self.cohort,
            manifest=manifest,
            previous=previous.report if previous else None,
        )
        self.recorder.set(report=report)


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    found = {path: path.stat() for path in paths if path.is_file()}
    return {path: (stat.st_ino, stat.st_mtime_ns) for path, stat in found.items()}
