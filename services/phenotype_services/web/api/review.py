"""Changing the library: drafts, and their way to a version."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from phenotype_lib import library, review
from phenotype_lib.accounts.rules import has_role
from phenotype_lib.core.records import Number
from phenotype_lib.library.editing import edit
from phenotype_lib.library.entries import EntrySummary
from phenotype_lib.models.fitting import fit
from phenotype_lib.review.life_cycle import release_texts
from phenotype_lib.review.previewing import Preview, preview
from phenotype_lib.review.queue import ReviewQueue, review_queue
from phenotype_services.web.access import Approver, Curator, Space, Viewer, Workers
from phenotype_services.web.fields import (
    PREFIX,
    Body,
    Hash,
    Name,
    Overwriting,
    Ref,
    Text,
    Texts,
)
from phenotype_services.web.small_cell_suppression import callers_reader, gated_router

router = gated_router(PREFIX, "Review")

TextIds = Annotated[list[Hash], Field(max_length=50_000)]


class Edit(Overwriting):
    add: Texts = Field(default_factory=list)
    """Codes or patterns."""
    reject: Texts = Field(default_factory=list)
    reason: Text = ""
    """Why these codes are added or rejected."""
    threshold: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    unit: Literal["days", "events"] | None = None
    notes: Text | None = None
    references: Texts = Field(default_factory=list)
    hash: Hash | None = None
    """The `review_hash` or `hash` of what you read. If it has changed since: 409."""


class Renaming(Body):
    name: Name
    """One that the library does not have."""
    hash: Hash | None = None
    """The `review_hash` or `hash` of the draft that you read. Needed for others' work."""


class Fitting(Overwriting):
    concepts: Texts | None = None
    """Approved concepts or rules, as NAME or NAME@V. Default: all concepts."""
    name: Name | None = None
    """Default: the cohort's."""
    notes: Text = ""


class Remark(Body):
    comment: Text = ""


class Verdict(Remark):
    hash: Hash
    """The `review_hash` or `hash` of the draft that you read. If it has changed since: 409."""


class Approval(Verdict):
    release: StrictBool | TextIds = False
    """The free text that may be published: `true` for all, or ids from the preview."""


class Releasing(Body):
    release: StrictBool | TextIds = False
    """The free text that may be published: `true` for all, or ids from the preview."""
    withhold: TextIds = Field(default_factory=list)
    """The ids of texts whose release is taken back."""


class Deprecation(Body):
    reason: Text
    release: StrictBool = False
    """Whether the reason may be published."""


class Released(TypedDict):
    released_texts: Number


@router.patch("/library/{ref:name}")
def edit_entry(workspace: Space, caller: Curator, ref: Ref, changes: Edit) -> EntrySummary:
    """Change a draft, or start one from a version. This voids a pending review."""
    options = changes.model_dump(exclude=set(Overwriting.model_fields))
    options |= {"expected_hash": options.pop("hash"), "on_conflict": changes.on_conflict}
    return edit(workspace, ref, user=caller.name, **options).summary()


@router.delete("/library/{ref:name}")
def discard_draft(
    workspace: Space, caller: Curator, ref: Ref, hash: Hash | None = None
) -> EntrySummary:
    """Delete a draft: the one with that `review_hash` or, without a hash, one that is yours alone.

    Versions are never deleted.
    """
    return library.discard_draft(workspace, ref, user=caller.name, expected_hash=hash).summary()


@router.post("/library/{ref:name}/rename")
def rename_draft(workspace: Space, caller: Curator, ref: Ref, asked: Renaming) -> EntrySummary:
    """Give a draft another name. This voids a pending review, and versions keep their name."""
    return library.rename_draft(
        workspace, ref, asked.name, user=caller.name, expected_hash=asked.hash
    ).summary()


@router.post("/cohorts/{cohort:name}/models", status_code=201)
def fit_model(
    workspace: Space, caller: Curator, workers: Workers, cohort: str, fitting: Fitting
) -> EntrySummary:
    """Fit a draft model on a cohort and approved concepts."""
    options = fitting.model_dump(exclude=set(Overwriting.model_fields))
    options["on_conflict"] = fitting.on_conflict
    return fit(workspace, cohort=cohort, user=caller.name, executor=workers, **options).summary()


@router.get("/review-queue")
def show_review_queue(workspace: Space, caller: Viewer) -> ReviewQueue:
    """The drafts by whose turn it is: what waits for you, and what came back to you."""
    approves = has_role(caller, "approver")
    return review_queue(workspace, caller.name, approves=approves, reader=callers_reader())


@router.post("/library/{ref:name}/submit")
def submit(workspace: Space, caller: Curator, ref: Ref, remark: Remark) -> EntrySummary:
    """Ask for a review of a draft."""
    return review.submit(workspace, ref, user=caller.name, comment=remark.comment).summary()


@router.post("/library/{ref:name}/comments")
def comment(workspace: Space, caller: Curator, ref: Ref, remark: Remark) -> EntrySummary:
    """Add to the discussion. Comments are never published."""
    return review.comment(workspace, ref, user=caller.name, text=remark.comment).summary()


@router.get("/library/{ref:name}/preview")
def preview_disclosure(workspace: Space, _caller: Viewer, ref: Ref) -> Preview:
    """The free text with what of it is released, and the codes that came from the data."""
    return preview(workspace, ref, reader=callers_reader())


@router.post("/library/{ref:name}/approve")
def approve(workspace: Space, caller: Approver, ref: Ref, verdict: Approval) -> EntrySummary:
    """Make a draft the next version. With several accounts, its author may not."""
    return review.approve(
        workspace,
        ref,
        user=caller.name,
        expected_hash=verdict.hash,
        comment=verdict.comment,
        release=verdict.release,
    ).summary()


@router.post("/library/{ref:name}/release")
def release(workspace: Space, caller: Approver, ref: Ref, decided: Releasing) -> Released:
    """Let a version's free text be published, or take that back."""
    released = release_texts(workspace, [ref], user=caller.name, **decided.model_dump())
    return {"released_texts": released}


@router.post("/library/{ref:name}/send-back")
def send_back(workspace: Space, caller: Approver, ref: Ref, verdict: Verdict) -> EntrySummary:
    """End a review without approval. The comment says what should change."""
    return review.send_back(
        workspace, ref, user=caller.name, expected_hash=verdict.hash, comment=verdict.comment
    ).summary()


@router.post("/library/{ref:name}/deprecate")
def deprecate(workspace: Space, caller: Approver, ref: Ref, why: Deprecation) -> EntrySummary:
    """Advise against a version. It stays, and whatever pins it still runs."""
    return review.deprecate(workspace, ref, user=caller.name, **why.model_dump()).summary()
