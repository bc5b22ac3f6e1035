"""What a kind of session must provide to be logged, resumed, undone and hosted."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from typing_extensions import TypedDict

from phenotype_lib.core.records import Countless, Number
from phenotype_lib.library.conflicts import OnConflict
from phenotype_lib.workspace import Workspace

Decision = Countless
"""One thing that the user did, as JSON with an `action` key. `undo` belongs to the log."""
Options = Countless
"""Settings, a query's arguments or options for saving, as JSON that the kind of session parses."""

_MODULES = {
    "curation": "phenotype_lib.curation.engine",
    "elicitation": "phenotype_lib.elicitation.engine",
}
KINDS = tuple(_MODULES)


class Position(TypedDict):
    """What every session's view has beside its engine's."""

    session: str
    kind: str
    cohort: str
    step: Number
    """The next decision must quote it."""
    can_undo: bool


@dataclass(frozen=True)
class Saver:
    user: str
    session: str
    """Goes into a draft's origin, so that the session may later overwrite what it saved."""
    on_conflict: OnConflict


class Engine(Protocol):
    """A session's state: a function of the cohort, the settings and the decisions so far."""

    def reset(self) -> None:
        """Forget all decisions, but keep whatever is slow to compute and does not follow them."""

    def completed(self, decision: Decision) -> Decision:
        """A new decision as the log keeps it: with any keys that a replay must not look up."""

    def apply(self, decision: Decision) -> None:
        """Take one decision, or raise `PhenoloopError` and change nothing.

        Resume and undo replay the log through here, so slow work should wait for `view`.
        """

    def view(self) -> Mapping[str, object]:
        """The state and the next question, as JSON, with exact counts."""

    def query(self, name: str, arguments: Options) -> object:
        """Answer a look-up that changes nothing, such as a search for codes."""

    def save(self, workspace: Workspace, saver: Saver, options: Options) -> list[str]:
        """Store the result as library drafts, and return their names."""


class Kind(Protocol):
    """The module that defines a kind of session."""

    def check_settings(
        self, workspace: Workspace, cohort_artefact: int, settings: Options
    ) -> Options:
        """Refuse a session that cannot work; return its settings with all defaults filled in."""

    def load_shared(self, workspace: Workspace, cohort_artefact: int) -> Any:
        """What all sessions on a cohort read. Its arrays arrive read-only and are never copied."""

    def open_engine(self, shared: Any, settings: Options) -> Engine: ...


def kind_of_session(name: str) -> Kind:
    return import_module(_MODULES[name])
