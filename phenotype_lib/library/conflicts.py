"""What a write to a draft was based on, and what happens when the library holds something else."""

from collections.abc import Sequence
from dataclasses import dataclass

from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.core.text import counted, some
from phenotype_lib.library.entries import IN_REVIEW, Draft, Entry

SHORTEST_HASH = 8
MERGE, RENAME, REPLACE = "merge", "rename", "replace"
_ADVICE = {
    MERGE: "merge yours into it (--merge)",
    RENAME: "use another name",
    REPLACE: "replace it (--replace)",
}


@dataclass(frozen=True)
class Base:
    """The state of a name that a writer saw: its draft or, without one, its version in use."""

    hash: str | None
    """That entry's `review_hash`. None if the writer saw nothing under the name."""
    start: Draft | None = None
    """What the writer began from, so that a merge takes only the changes since."""
    from_version: bool = False


@dataclass(frozen=True)
class OnConflict:
    """The user's answer to a conflict. Without one, the write is refused."""

    merge: bool = False
    replace: bool = False
    seen: Sequence[str] = ()
    """The hashes of the conflicts that the user was told of. Any other is refused again."""

    def __post_init__(self) -> None:
        if self.merge and self.replace:
            raise PhenoloopError("Choose to merge or to replace, not both.")

    def answers(self, current: Entry) -> bool:
        return not self.seen or any(has_hash(current, start) for start in self.seen)


REFUSE = OnConflict()


@dataclass(frozen=True)
class Conflict:
    """An entry that a write would have overwritten, and what the user can do about it."""

    name: str
    ref: str
    hash: str
    text: str
    choices: tuple[str, ...]

    @classmethod
    def over(cls, current: Entry, choices: tuple[str, ...], *, changed: bool) -> "Conflict":
        what = f"version {current.version}" if current.version else "a draft"
        what += " in review" if current.state == IN_REVIEW else ""
        size = f", with {counted(len(current.codes), 'code')}" if current.codes else ""
        since = "has changed since you read it, and now has" if changed else "already has"
        text = f"{current.name!r} {since} {what} by {', '.join(current.authors)}{size}."
        return cls(current.name, current.ref, current.review_hash, text, choices)


class DraftConflictError(ConflictError):
    """Nothing was written."""

    def __init__(self, conflicts: Sequence[Conflict]) -> None:
        super().__init__(conflicts)
        self.conflicts = list(conflicts)

    @property
    def choices(self) -> list[str]:
        """Those that would settle every conflict."""
        return [key for key in _ADVICE if all(key in each.choices for each in self.conflicts)]

    def __str__(self) -> str:
        first, *others = self.conflicts
        more = f" Also in conflict: {some([repr(c.name) for c in others])}." if others else ""
        advice = ", or ".join(_ADVICE[choice] for choice in self.choices)
        if not advice:
            advice = f"read it, and name it with --hash {first.hash[:SHORTEST_HASH]}"
        return f"{first.text}{more} Nothing was changed. To go on, {advice}."


def has_hash(entry: Entry, start: str) -> bool:
    """Whether that is the start of its `hash` or of its `review_hash`."""
    if len(start) < SHORTEST_HASH:
        raise PhenoloopError(f"Give at least the first {SHORTEST_HASH} characters of the hash.")
    return any(whole.startswith(start.lower()) for whole in (entry.hash, entry.review_hash))
