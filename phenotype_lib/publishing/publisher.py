"""`library publish`: writes every approved version as a static site and a bundle."""

import os
import re
from pathlib import Path

from typing_extensions import TypedDict

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import progress
from phenotype_lib.core.names import checked_name
from phenotype_lib.core.records import Number
from phenotype_lib.disclosure import releases
from phenotype_lib.disclosure.disclosure import Disclosure
from phenotype_lib.disclosure.withholding import Withheld
from phenotype_lib.interchange.bundle import MANIFEST, BundleManifest, address, manifest_of
from phenotype_lib.interchange.reading import json_text
from phenotype_lib.library.catalogue import all_versions
from phenotype_lib.publishing.citation import SiteDetails
from phenotype_lib.publishing.downloads import downloads_of
from phenotype_lib.publishing.folder import earlier_publication, require_kept, write
from phenotype_lib.publishing.selection import HeldBack, PublishedVersions, select_versions
from phenotype_lib.publishing.site import PAGE, StaticSite
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.locks import hold

DEFAULT_TITLE = "Phenotype library"
_FOR_GIT = {
    # Git must not turn line ends on checkout: the hashes are of the bytes.
    ".gitattributes": "* -text\n",
    # GitHub Pages would run Jekyll, which drops folders that start with an underscore.
    ".nojekyll": "",
}


class Publication(TypedDict):
    folder: str
    index: str
    fingerprint: str
    versions: Number
    new: list[str]
    changed_files: Number
    held_back: list[HeldBack]
    withheld: list[Withheld]
    withheld_texts: Number
    notes: list[str]


def publish(
    workspace: Workspace,
    folder: str | os.PathLike[str],
    *,
    user: str,
    title: str | None = None,
    url: str | None = None,
    allow: tuple[str, ...] | list[str] = (),
) -> Publication:
    """Write every version, and no draft, as a static site that is also a bundle to import.

    `title` and `url` (where the folder will be served, for citations) are remembered in the
    folder. Free text that no approver has released is `withheld`. A version that could point to a
    patient is `held_back`, unless `allow` names it, now or earlier. `notes` says both in words.
    An unchanged library gives the same bytes.
    """
    folder = Path(folder)
    with hold(workspace, "publish", busy="The library is being published. Wait for it.", wait=60):
        earlier = earlier_publication(workspace, folder)
        details = _site_details(title, url, earlier)
        known = {each.ref for each in earlier.versions} if earlier else set()
        if earlier:
            require_kept(folder, earlier, all_versions(workspace))
        disclosure = Disclosure(workspace)
        selection = select_versions(disclosure, allow=allow, public=known)
        if not earlier:  # else it may hold what has to be taken out
            _require_something(selection)
        entries = [version.entry for version in selection.versions]
        files = _files(details, selection, disclosure)
        manifest = manifest_of(details.title, details.url, entries, files)
        files[MANIFEST] = json_text(manifest.model_dump()).encode()
        changed = write(folder, files, earlier)
        with workspace.db.begin() as db:
            for entry in selection.allowed:
                releases.decide(db, entry, [releases.WHOLE], user, out=True)
            detail = {"fingerprint": manifest.fingerprint, "allowed": len(allow)}
            audit.record(db, user, "library.publish", str(folder.resolve()), **detail)
    return {
        "folder": str(folder),
        "index": str(folder / PAGE),
        "fingerprint": manifest.fingerprint,
        "versions": len(entries),
        "new": [entry.ref for entry in entries if entry.ref not in known],
        "changed_files": changed,
        "held_back": selection.held_back,
        "withheld": selection.withheld,
        "withheld_texts": sum(each["texts"] for each in selection.withheld),
        "notes": selection.notes,
    }


def _site_details(
    title: str | None, url: str | None, earlier: BundleManifest | None
) -> SiteDetails:
    title = title or (earlier.title if earlier else DEFAULT_TITLE)
    url = (earlier.url if earlier else "") if url is None else url.strip().rstrip("/")
    if url and not re.fullmatch(r"https?://[^\s@<>\"]+", url):
        raise PhenoloopError("--url is where the site will stand, such as https://example.org/lib.")
    return SiteDetails(checked_name(title, "site"), url)


def _require_something(selection: PublishedVersions) -> None:
    if selection.versions:
        return
    if selection.held_back:
        raise PhenoloopError(" ".join(["Every version is held back.", *selection.notes]))
    raise PhenoloopError(
        "The library has no version to publish. Approve a draft with `phenoloop library approve`."
    )


def _files(
    details: SiteDetails, selection: PublishedVersions, disclosure: Disclosure
) -> dict[str, bytes]:
    site = StaticSite(details, selection.versions, disclosure.workspace.gate)
    datasets, omop = disclosure.known.datasets, disclosure.known.vocabulary.omop
    dated = not datasets or any(dataset.dated for dataset in datasets)
    texts: dict[str, str] = {}
    with progress(len(selection.versions), "Publishing") as bar:
        for version in selection.versions:
            place = address(version.entry.name, version.entry.version)
            downloads = list(downloads_of(version, omop, dated=dated))
            texts |= {f"{place}/{each.file}": each.export.text for each in downloads}
            texts[f"{place}/citation.ris"] = details.ris(version.entry)
            texts |= site.pages_of(version, downloads)
            bar.update()
    texts |= site.shared_files() | _FOR_GIT
    return {path: text.encode() for path, text in texts.items()}
