"""What a pipeline's YAML file says."""

import os
import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from phenotype_lib.core.documents import Document, Items, MistakeError, RelativePath, parse
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.places import Place
from phenotype_lib.ingest.pipeline_options import LoadOptions
from phenotype_lib.tables.documents import load_yaml

_NEEDS = {"out": "cohort", "model": "out", "concepts": "out", "allow_missing": "out"}


def _url(text: str) -> str:
    if urlsplit(text).scheme not in ("http", "https"):
        raise MistakeError("must be a URL that starts with https:// or http://.")
    return text


Webhook = Annotated[str, AfterValidator(_url)]


class LoadStep(LoadOptions):
    path: RelativePath | None = None
    name: str
    format: str | None = None

    @model_validator(mode="after")
    def _has_input(self) -> Self:
        if not self.given("path", "delete", "merge"):
            raise MistakeError(
                f"needs the key 'path'. Valid keys: {', '.join(LoadStep.model_fields)}."
            )
        return self


class Generate(Document):
    definitions: Items[str]
    """Files and folders, from the pipeline's own, and library cohorts as `NAME@V`."""
    dataset: str
    out: RelativePath
    partial: bool = False


class CohortStep(Document):
    """A cohort to build, and what to apply to it."""

    cohort: RelativePath | None = None
    model: str | None = None
    concepts: Items[str] = ()
    """Without a model. Empty for all approved concepts."""
    allow_missing: Items[str] = ()
    out: RelativePath | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for key in self.given(*_NEEDS):
            if not self.given(_NEEDS[key]):
                raise MistakeError(f"needs the key {_NEEDS[key]!r} too.", key)
        if self.model and self.given("concepts"):
            fault = "cannot stand beside `model`, which brings its own concepts."
            raise MistakeError(fault, "concepts")
        return self

    @property
    def named(self) -> tuple[str, ...]:
        return (self.model,) if self.model else self.concepts


class ListedStep(CohortStep):
    cohort: RelativePath


class Pipeline(CohortStep):
    loads: Items[LoadStep] = Field((), alias="ingest")
    generate: Generate | None = None
    cohorts: Items[ListedStep] = ()
    publish: RelativePath | None = None
    webhook: Webhook = ""
    _file: Path
    _steps: list[CohortStep]

    @property
    def file(self) -> Path:
        return self._file

    @property
    def steps(self) -> list[CohortStep]:
        """Those of `cohorts`, or the one that the file's own keys give, with `--out` applied."""
        return self._steps

    @property
    def outs(self) -> list[Path]:
        return [step.out for step in self.steps if step.out]

    @property
    def definitions(self) -> list[str]:
        """Those to generate. One that is no library version is a path."""
        return [
            each
            if re.fullmatch(r"[^/]+@[0-9]+", each)
            else str(self.file.parent / Path(each).expanduser())
            for each in (self.generate.definitions if self.generate else ())
        ]

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        if not self.given("loads", "generate", "cohort", "cohorts", "publish"):
            raise MistakeError(
                "names no step. Give it `ingest`, `generate`, `cohort` or `publish`."
            )
        if self.cohorts:
            self.refuse("cohort", because="cannot stand beside `cohorts`, which can list it.")
        outs = [step.out and step.out.resolve() for step in self.cohorts]
        for number, out in enumerate(outs):
            if out and out in outs[:number]:
                fault = "is another entry's too. Give each its own folder."
                raise MistakeError(fault, "cohorts", number, "out")
        return self


def read_pipeline(path: str | os.PathLike[str], *, out: str | None = None) -> Pipeline:
    """`out` takes the place of the folder that the file names, or that all of its folders share."""
    document = load_yaml(Path(path).resolve())
    pipeline = parse(Pipeline, document.value, document.file)
    pipeline._file = document.file
    pipeline._steps = [*pipeline.cohorts] or ([pipeline] if pipeline.cohort else [])
    if out:
        if not pipeline.outs:
            document.fail("has no `out`, so it scores nothing. Leave out --out.")
        shared = os.path.commonpath([each.resolve() for each in pipeline.outs])
        pipeline._steps = [_moved(s, shared, document.file.parent / out) for s in pipeline.steps]
    for number, step in enumerate(pipeline.steps):
        written = document.at("cohorts", number, "out") if pipeline.cohorts else document.at("out")
        _check_folder(pipeline, step.out, Place(out, document.file, "--out") if out else written)
    _check_folder(pipeline, pipeline.publish, document.at("publish"))
    if pipeline.generate:
        _check_folder(pipeline, pipeline.generate.out, document.at("generate").at("out"))
    return pipeline


def _moved(step: CohortStep, old: str, new: Path) -> CohortStep:
    return step.model_copy(update={"out": step.out and new / step.out.resolve().relative_to(old)})


def webhook_of(path: str) -> str:
    """Read by itself, so that a mistake elsewhere in the file can be told to it."""
    keys = load_yaml(path).value
    url = keys.get("webhook") if isinstance(keys, dict) else None
    return parse(Webhook, url) if url else ""


def _check_folder(pipeline: Pipeline, folder: Path | None, place: Place) -> None:
    if folder and folder.is_file():
        place.fail("is a file. Name a folder.")
    # A named format or a mapping picks its own files out of a folder.
    whole = [load.path for load in pipeline.loads if not load.given("format", "mapping")]
    if any(folder and path and folder.is_relative_to(path) for path in whole):
        place.fail("lies in a folder that the next run would load. Put it elsewhere.")


def slug(file: str | os.PathLike[str]) -> str:
    """A name for a pipeline, of the few characters that Prefect takes, and unique to its path."""
    words = re.findall(r"[a-z0-9]+", Path(file).stem.lower())
    return "-".join([*words, content_hash(str(file))[:6]])
