"""Fetches the public releases of NLM and CMS. Nothing calls this but `vocab download`."""

import shutil
import zipfile
import zlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import httpx

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables.folder import stem
from phenotype_lib.vocabulary.cms import is_cms_file
from phenotype_lib.vocabulary.releases import AddedVocabulary, add_vocabulary
from phenotype_lib.vocabulary.rxnorm import RRF_FILES
from phenotype_lib.workspace import Workspace

MAX_BYTES = 2_000_000_000
"""Of an archive, and of what is taken out of it."""
_TIMEOUT_SECONDS = 60
_FIRST_MONTH = 10  # of CMS's year, which is named after the calendar year in which it ends
_BY_HAND = "Or fetch the files yourself, unzip them, and use `phenoloop vocab add`."


@dataclass(frozen=True)
class _Publisher:
    address: str
    paths: tuple[str, ...]


_PUBLISHERS = {
    "rxnorm": _Publisher(
        "https://download.nlm.nih.gov", ("rxnorm/RxNorm_full_prescribe_current.zip",)
    ),
    "icd": _Publisher(
        "https://www.cms.gov",
        (
            "files/zip/{year}-code-descriptions-tabular-order.zip",
            "files/zip/{year}-icd-10-pcs-codes-file.zip",
            # The GEMs of 2018 were the last.
            "medicare/coding/icd10/downloads/2018-icd-10-cm-general-equivalence-mappings.zip",
            "medicare/coding/icd10/downloads/2018-icd-10-pcs-general-equivalence-mappings.zip",
        ),
    ),
}


def fiscal_year(day: date) -> int:
    """
    >>> fiscal_year(date(2025, 9, 30)), fiscal_year(date(2025, 10, 1))
    (2025, 2026)
    """
    return day.year + (day.month >= _FIRST_MONTH)


def addresses(name: str, *, year: int | None = None, mirror: str | None = None) -> list[str]:
    """Of a release's archives. A mirror has them under the publisher's paths."""
    if name not in _PUBLISHERS:
        raise PhenoloopError(f"Cannot download {name!r}. There are: {', '.join(_PUBLISHERS)}.")
    if year and name != "icd":
        raise PhenoloopError("--year is for icd. NLM has only the current release at one address.")
    publisher, year = _PUBLISHERS[name], year or fiscal_year(date.today())
    address = (publisher.address if mirror is None else mirror).rstrip("/")
    return [f"{address}/{path.format(year=year)}" for path in publisher.paths]


def download_vocabulary(
    workspace: Workspace,
    name: str,
    *,
    year: int | None = None,
    mirror: str | None = None,
    user: str | None = None,
) -> AddedVocabulary:
    """Add `rxnorm` or `icd` under that name: whole, or not at all."""
    urls = addresses(name, year=year, mirror=mirror)
    # Not in the workspace, whose own files a folder's reader passes over.
    with TemporaryDirectory(prefix="phenoloop-") as temporary:
        scratch = Path(temporary)
        (folder := scratch / name).mkdir()
        for url in urls:
            _fetch(url, archive := scratch / "archive.zip")
            _unpack(archive, folder, url)
        return add_vocabulary(workspace, folder, name=name, user=user)


def _fetch(url: str, path: Path) -> None:
    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as answer,
            path.open("wb") as file,
        ):
            if not answer.is_success:
                raise PhenoloopError(
                    f"{url} answered {answer.status_code}. Try later or, for icd, another --year. "
                    + _BY_HAND
                )
            for chunk in answer.iter_bytes():
                file.write(chunk)
                _require_within_limit(file.tell(), url)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PhenoloopError(
            f"Cannot fetch {url} ({type(error).__name__}). Check the connection. {_BY_HAND}"
        ) from None


def _unpack(archive: Path, folder: Path, url: str) -> None:
    """Only the files that are read, without their folders."""
    try:
        with zipfile.ZipFile(archive) as files:
            named = {Path(PurePosixPath(each.filename).name): each for each in files.infolist()}
            wanted = {
                name: each
                for name, each in named.items()
                if is_cms_file(name) or (stem(name) in RRF_FILES and name.suffix.upper() == ".RRF")
            }
            if not wanted:
                raise PhenoloopError(f"{url} holds none of the expected files. {_BY_HAND}")
            _require_within_limit(sum(each.file_size for each in wanted.values()), url)
            for name, each in wanted.items():
                with files.open(each) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise PhenoloopError(f"{url} is not a whole zip archive. Try again. {_BY_HAND}") from None


def _require_within_limit(size: int, url: str) -> None:
    if size > MAX_BYTES:
        raise PhenoloopError(f"{url} holds over {MAX_BYTES // 10**9} GB, which no release does.")
