"""A published library as files: one JSON file for each version, and a manifest of hashes."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Countless
from phenotype_lib.interchange.bundle_definitions import check_definition, fits_format_1
from phenotype_lib.interchange.imported_versions import Evidence
from phenotype_lib.interchange.reading import first_fault, json_text, parse_json, read_bytes
from phenotype_lib.library.definitions import definition_from_json
from phenotype_lib.library.drafts import checked_provenance
from phenotype_lib.library.entries import APPROVED, DEPRECATED, Deprecation, Entry, entry_name
from phenotype_lib.library.provenance import Baseline, CodeDecision, OmopConcept, Provenance

FORMAT = 2
"""The newest. A bundle has the lowest that holds its definitions, which more sites can read."""
MANIFEST = "bundle.json"
VERSION_FILE = "version.json"
_ASK_AGAIN = "Nothing was imported. Ask its publisher for a new copy."
_Path = Annotated[str, StringConstraints(pattern=r"^(\w[\w.-]*/)*\.?\w[\w.-]*$")]
_Time = Annotated[str, StringConstraints(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$")]


@dataclass(frozen=True)
class Published:
    entry: Entry
    evidence: Evidence


class _Version(BaseModel):
    """The fields that leave a workspace. There are no others."""

    model_config = ConfigDict(extra="forbid")

    name: str
    version: int = Field(ge=1, lt=10**9)
    hash: str
    authors: tuple[str, ...] = Field(min_length=1)
    saved_at: _Time
    approver: str
    approved_at: _Time
    deprecation: Deprecation | None
    notes: str
    references: tuple[str, ...]
    vocabulary: str
    systems: tuple[str, ...]
    patterns: tuple[str, ...]
    tuned_for: str
    uses: tuple[str, ...]
    definition: Countless
    decisions: tuple[CodeDecision, ...]
    terms: dict[str, str]
    omop: dict[str, OmopConcept]
    baseline: Baseline
    evidence: dict[str, dict[str, object]]


class _Listed(BaseModel):
    ref: str
    hash: str
    file: _Path


class BundleManifest(BaseModel):
    format: int
    fingerprint: str
    """The hash of the rest, and so of every file."""
    title: str
    url: str
    versions: list[_Listed]
    files: dict[_Path, str]

    def expected_fingerprint(self) -> str:
        return content_hash(self.model_dump(exclude={"fingerprint"}))


def address(name: str, version: int | None = None) -> str:
    """The folder of a name or a version. It depends on nothing else, so it never moves.

    >>> address("asthma", 2), address("Type 2 diabetes")[:-8]
    ('entries/asthma/2', 'entries/type-2-diabetes_')
    """
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain))[:60]
    folder = slug if slug == name else f"{slug}_{content_hash(name)[:8]}"
    return f"entries/{folder}/{version}" if version else f"entries/{folder}"


def version_path(entry: Entry) -> str:
    return f"{address(entry.name, entry.version)}/{VERSION_FILE}"


def version_text(published: Published) -> str:
    entry = published.entry
    known = {**entry.to_json(), "definition": entry.definition.to_json()}
    fields = {key: known[key] for key in _Version.model_fields if key != "evidence"}
    return json_text(fields | {"evidence": published.evidence})


def manifest_of(
    title: str, url: str, entries: Sequence[Entry], files: Mapping[str, bytes]
) -> BundleManifest:
    manifest = BundleManifest(
        format=1 if all(fits_format_1(entry.definition.to_json()) for entry in entries) else FORMAT,
        fingerprint="",
        title=title,
        url=url,
        versions=[_Listed(ref=e.ref, hash=e.hash, file=version_path(e)) for e in entries],
        files={path: _digest(files[path]) for path in sorted(files)},
    )
    return manifest.model_copy(update={"fingerprint": manifest.expected_fingerprint()})


def read_manifest(folder: Path) -> BundleManifest:
    if not (folder / MANIFEST).is_file():
        raise PhenoloopError(f"{folder} has no {MANIFEST}. Name a folder that was published.")
    data = parse_json(read_bytes(folder / MANIFEST), MANIFEST)
    if isinstance(data, dict) and type(data.get("format")) is int and data["format"] > FORMAT:
        raise PhenoloopError(f"{folder} was published by a newer Phenoloop. Upgrade this one.")
    try:
        return BundleManifest.model_validate(data)
    except ValidationError as error:
        raise PhenoloopError(f"{folder / MANIFEST} is damaged ({first_fault(error)}).") from None


def read_bundle(folder: Path, *, fingerprint: str | None = None) -> list[Published]:
    """The versions in a bundle, if every file is as it was published."""
    manifest = read_manifest(folder)
    if manifest.fingerprint != manifest.expected_fingerprint():
        raise _tampered(f"{MANIFEST} does not match its fingerprint")
    if fingerprint not in (None, manifest.fingerprint):
        raise _tampered("its fingerprint is not the one that you gave")
    contents = {}
    for path, digest in manifest.files.items():
        if not (folder / path).is_file():
            raise _tampered(f"{path} is missing")
        content = read_bytes(folder / path)
        if _digest(content) != digest:
            raise _tampered(f"{path} does not match its hash")
        if path.endswith(VERSION_FILE):
            contents[path] = content
    return [_published(listed, contents.pop(listed.file, b"")) for listed in manifest.versions]


def _published(listed: _Listed, content: bytes) -> Published:
    try:
        version = _Version.model_validate(parse_json(content, listed.file))
        entry = _entry(version)
        is_sound = (listed.ref, listed.hash) == (entry.ref, entry.definition.hash)
        is_sound &= version.hash == listed.hash and listed.file == version_path(entry)
        check_definition(entry)
    except PhenoloopError as error:
        raise PhenoloopError(f"{listed.file} cannot be used. {error} {_ASK_AGAIN}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise _tampered(f"{listed.file} is not a version") from None
    if not is_sound:
        raise _tampered(f"the definition in {listed.file} does not match its hash")
    return Published(entry, version.evidence)


def _entry(version: _Version) -> Entry:
    fields = vars(version)
    return Entry(
        name=entry_name(version.name),
        version=version.version,
        state=DEPRECATED if version.deprecation else APPROVED,
        definition=definition_from_json(version.definition),
        hash=version.hash,
        provenance=checked_provenance(
            Provenance(**{k: fields[k] for k in vars(Provenance()) if k in fields})
        ),
        authors=version.authors,
        saved_at=version.saved_at,
        approver=version.approver,
        approved_at=version.approved_at,
        deprecation=version.deprecation,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _tampered(sign: str) -> PhenoloopError:
    return PhenoloopError(f"The bundle was changed after it was published: {sign}. {_ASK_AGAIN}")
