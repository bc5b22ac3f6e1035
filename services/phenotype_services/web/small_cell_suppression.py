"""The small-cell gate on every JSON answer, so that no route can forget it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from fastapi.responses import JSONResponse

from phenotype_lib.accounts.users import Account
from phenotype_lib.core.small_cells import COUNT_KEYS, EXACT, Gate
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.workspace import Workspace

_GATE: ContextVar[Gate] = ContextVar("gate")
_CALLER: ContextVar[tuple[Workspace, Account | None]] = ContextVar("caller")


@contextmanager
def covered_for(workspace: Workspace, account: Account | None) -> Iterator[None]:
    token = _GATE.set(EXACT if account and account.patient_level else workspace.gate)
    caller = _CALLER.set((workspace, account))
    try:
        yield
    finally:
        _CALLER.reset(caller)
        _GATE.reset(token)


def callers_gate() -> Gate:
    """For reports that hold shares, which must be worked out from gated counts."""
    return _GATE.get()


def callers_reader() -> Reader:
    """Text that is not released is for those who write and review it, and so not for viewers."""
    workspace, account = _CALLER.get()
    return Reader(
        workspace,
        patient_level=bool(account and account.patient_level),
        unreleased=bool(account and account.role != "viewer"),
    )


class CoveredJSON(JSONResponse):
    def render(self, content: Any) -> bytes:
        gate = callers_gate()
        return super().render(content if gate == EXACT else gate.cover(content))


def with_hidden_counts(document: dict[str, Any]) -> dict[str, Any]:
    """An OpenAPI document that says what the gate does: any count may be null."""
    for schema in document["components"]["schemas"].values():
        for key, field in schema.get("properties", {}).items():
            if key.endswith(COUNT_KEYS) and field.get("type") == "integer":
                field["anyOf"] = [{"type": field.pop("type")}, {"type": "null"}]
    return document
