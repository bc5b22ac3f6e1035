"""Writes a publication into a folder, which may be a git checkout with files of its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.interchange.bundle import MANIFEST, BundleManifest, read_manifest
from phenotype_lib.library.entries import Entry
from phenotype_lib.workspace import Workspace


def earlier_publication(workspace: Workspace, folder: Path) -> BundleManifest | None:
    """What the folder holds now, if it is a place to publish to."""
    place = folder.resolve()
    if workspace.root.is_relative_to(place):
        raise PhenoloopError(
            f"{folder} holds the workspace, with its patient data. Publish to a folder of its own."
        )
    if place.exists() and not place.is_dir():
        raise PhenoloopError(f"{folder} is a file. Name a folder.")
    return read_manifest(folder) if (folder / MANIFEST).exists() else None


def require_kept(folder: Path, earlier: BundleManifest, entries: Sequence[Entry]) -> None:
    """Others cite a version's address, so it must go on holding that version."""
    hashes = {entry.ref: entry.hash for entry in entries}
    if lost := [each.ref for each in earlier.versions if hashes.get(each.ref) != each.hash]:
        raise ConflictError(
            f"{folder} holds a {lost[0]} that this library lacks, and a published version is never "
            "changed or removed. Import that folder first, or publish to another."
        )


def write(folder: Path, files: Mapping[str, bytes], earlier: BundleManifest | None) -> int:
    """Write the files that differ, in order, and remove those that only `earlier` has.

    Returns how many changed. A run that was cut off leaves a bundle that is refused, and that the
    next run completes.
    """
    changed = [path for path, content in files.items() if _content(folder / path) != content]
    if not earlier and (taken := [path for path in changed if (folder / path).exists()]):
        raise PhenoloopError(
            f"{folder / taken[0]} would be overwritten. Move it, or publish to another folder."
        )
    stale = sorted(earlier.files.keys() - files.keys()) if earlier else []
    for path in stale:
        with suppress(FileNotFoundError):
            (folder / path).unlink()
    for path in changed:
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(".partial")
        partial.write_bytes(files[path])
        partial.replace(target)
    return len(changed) + len(stale)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
