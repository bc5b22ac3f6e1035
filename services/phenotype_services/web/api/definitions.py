"""Writing rules and cohorts, and counting them meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from threading import Event
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, Field
from pydantic_core import PydanticSerializationError, to_json
from typing_extensions import TypedDict

from phenotype_lib.authoring import documents
from phenotype_lib.authoring.code_search import FoundCode
from phenotype_lib.authoring.counting import CohortPreview, count_cohort, read_definition
from phenotype_lib.authoring.documents import CheckedDocument, EditorDocument, Kind, Opened
from phenotype_lib.authoring.recent_reads import RecentReads
from phenotype_lib.library.entries import EntrySummary
from phenotype_lib.vocabulary.search import MAX_QUERY
from phenotype_lib.workspace import locks
from phenotype_services.web.access import Curator, Space
from phenotype_services.web.api.exchange import FILE_BODY, FileContent, FileName
from phenotype_services.web.fields import MAX_UPLOAD, PREFIX, Body, Hash, Name, Overwriting, Ref
from phenotype_services.web.small_cell_suppression import callers_gate, callers_reader, gated_router

PREVIEWS_AT_ONCE = 2

router = gated_router(PREFIX, "Definitions")


class Previews:
    """What the service's previews share. They wait for one another, and for nothing else."""

    def __init__(self) -> None:
        self.reads = RecentReads()
        self.slots = asyncio.Semaphore(PREVIEWS_AT_ONCE)
        self.latest: dict[str, Event] = {}
        """For each user, what stops their latest preview."""


async def _turn(request: Request, caller: Curator) -> AsyncIterator[Event]:
    """Stops the caller's last preview, and waits for a slot without holding a thread."""
    previews: Previews = request.app.state.previews
    if earlier := previews.latest.get(caller.name):
        earlier.set()
    superseded = previews.latest[caller.name] = Event()
    async with previews.slots:
        yield superseded


def _writable(keys: dict[str, object]) -> dict[str, object]:
    try:
        to_json(keys)
    except PydanticSerializationError:
        raise ValueError("It is nested too deep, or holds half of a character") from None
    return keys


Keys = Annotated[dict[str, object], AfterValidator(_writable)]


class Previewing(Body):
    definition: Keys
    """The keys of a cohort file. It needs no `name`, and takes no `table`."""


class Checking(Body):
    kind: Kind
    """What the keys define."""
    definition: Keys
    """The keys of a rule's or a cohort's file."""


class OpenedEntry(Body):
    ref: Annotated[Name, Field(max_length=250)]
    """The draft or version that you read."""
    hash: Hash
    """The state of its name then. If that has changed: 409."""


class Saving(Checking, Overwriting):
    opened: OpenedEntry | None = None
    """As `GET definitions/REF` gave it. Without it, the name must be new."""


class FoundCodes(TypedDict):
    matches: list[FoundCode]
    """Up to twelve, the best first."""


@router.post("/previews")
def preview_cohort(
    request: Request,
    workspace: Space,
    caller: Curator,
    superseded: Annotated[Event, Depends(_turn)],
    asked: Previewing,
) -> CohortPreview:
    """Count a cohort as `build` would, and store nothing. Your next preview ends it with 409."""
    spec, reads = read_definition(workspace, asked.definition), request.app.state.previews.reads
    with locks.using_store(workspace):
        found = count_cohort(workspace, spec, user=caller.name, reads=reads, superseded=superseded)
    return callers_reader().without_rare_codes(found, asked=asked.definition)


@router.get("/datasets/{dataset:name}/codes")
def search_dataset(
    request: Request,
    workspace: Space,
    _caller: Curator,
    dataset: str,
    text: Annotated[str, Query(max_length=MAX_QUERY, description="Words, or a code's start.")],
) -> FoundCodes:
    """Codes for a definition: the dataset's, the commonest first; then the vocabulary's others."""
    with locks.using_store(workspace):
        revision = request.app.state.previews.reads.latest(workspace, dataset)
        return {"matches": revision.search(text, callers_gate())}


@router.get("/definitions/{ref:name}")
def open_definition(workspace: Space, _caller: Curator, ref: Ref) -> EditorDocument:
    """A rule, a cohort or a concept as the keys of its file. A lone name means its draft first."""
    return documents.open_entry(workspace, ref, callers_reader())


@router.post("/definition-files", max_body_size=MAX_UPLOAD, openapi_extra=FILE_BODY)
def read_definition_file(
    workspace: Space,
    _caller: Curator,
    filename: Annotated[FileName, Query(description="It ends in .json for ATLAS, else is YAML.")],
    content: FileContent,
) -> EditorDocument:
    """The keys of a YAML file, or of an ATLAS cohort. Nothing is stored."""
    return documents.open_file(workspace, filename, content)


@router.post("/definition-checks")
def check_definition(workspace: Space, _caller: Curator, asked: Checking) -> CheckedDocument:
    """A definition in plain English and as YAML, or its first mistake. It reads no patient."""
    checked = documents.check(workspace, asked.kind, asked.definition)
    shown = callers_reader().without_rare_codes(checked, asked=asked.definition)
    shown["yaml"] = checked["yaml"]  # it is the caller's own text, and may be saved
    return shown


@router.post("/definitions", status_code=201)
def save_definition(workspace: Space, caller: Curator, asked: Saving) -> EntrySummary:
    """Save a rule or a cohort as the draft of its `name`. This voids a pending review."""
    start = asked.opened
    return documents.save(
        workspace,
        asked.kind,
        asked.definition,
        user=caller.name,
        opened=Opened(ref=start.ref, hash=start.hash) if start else None,
        on_conflict=asked.on_conflict,
    ).summary()
