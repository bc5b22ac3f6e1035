"""Files under one URI, a local folder or S3 alike."""

import contextlib
import functools
import io
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from phenotype_lib.core.disk import flush_tree
from phenotype_lib.core.errors import PhenoloopError

if TYPE_CHECKING:
    import polars as pl
    from fsspec import AbstractFileSystem

_sharing = threading.Lock()


@dataclass(frozen=True)
class Store:
    """Addresses files by paths relative to `root`. It pickles, so steps can carry it."""

    root: str

    def uri(self, path: str) -> str:
        return f"{self.root.rstrip('/')}/{path}"

    @property
    def filesystem(self) -> "AbstractFileSystem":
        return _filesystem(self.root)

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        """The file appears only when it is closed, so a step that runs twice spoils nothing."""
        uri = self.uri(path)
        if "://" in self.root:
            with self.filesystem.open(uri, "wb") as file:
                yield file
            return
        # Without fsspec, whose import would be a twentieth of a short command.
        (local := Path(uri).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        partial = local.with_name(f".{local.name}.{os.urandom(4).hex()}")
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(local)
        finally:
            partial.unlink(missing_ok=True)

    def open(self, path: str) -> IO[bytes]:
        return self.filesystem.open(self.uri(path), "rb")

    def write_parquet(self, path: str, frame: "pl.DataFrame", **options: Any) -> None:
        # Polars would hide a full disk behind an error of its own.
        frame.write_parquet(buffer := io.BytesIO(), **options)
        with self.create(path) as file:
            file.write(buffer.getbuffer())

    def scan(self, paths: str | Sequence[str]) -> "pl.LazyFrame":
        import polars as pl

        uris = [self.uri(path) for path in ([paths] if isinstance(paths, str) else paths)]
        access = _s3_access() if self.root.startswith("s3://") else None
        return pl.scan_parquet(uris, glob=False, hive_partitioning=False, storage_options=access)

    def files(self, folder: str) -> list[str]:
        """The paths of all files below a folder, sorted."""
        return sorted(self.sizes(folder))

    def sizes(self, folder: str) -> dict[str, int]:
        filesystem = self.filesystem
        root = f"{filesystem._strip_protocol(self.root)}/"
        found = filesystem.find(self.uri(folder), detail=True).items()
        return {path.removeprefix(root): f["size"] for path, f in found if f["type"] == "file"}

    def flush(self, folder: str) -> None:
        """S3 has stored a file by the time it is closed. A local disk has not."""
        if "://" not in self.root and (path := Path(self.root, folder)).exists():
            flush_tree(path)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.rm(self.uri(path), recursive=True)


@functools.cache
def _filesystem(root: str) -> "AbstractFileSystem":
    from fsspec.core import url_to_fs

    try:
        # Other machines write to the store, so a remembered listing would go stale.
        return url_to_fs(root, use_listings_cache=False)[0]
    except ImportError:
        raise PhenoloopError("S3 needs the extra: pip install '.[s3]'.") from None


def _s3_access() -> dict[str, str]:
    """What s3fs would use. Left to itself, Polars asks the cloud's metadata address."""
    session = _aws_session()
    if not (credentials := session.get_credentials()):
        raise PhenoloopError("S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile.")
    with _sharing:  # two steps at once would each make a file, and the cache keep one
        _share_authority()
    current, endpoint = credentials.get_frozen_credentials(), _own_endpoint()
    options = {
        "aws_access_key_id": current.access_key,
        "aws_secret_access_key": current.secret_key,
        "aws_session_token": current.token,
        "aws_region": os.environ.get("AWS_REGION") or session.get_config_variable("region"),
        "aws_endpoint_url": endpoint,
        "aws_allow_http": "true" if endpoint and endpoint.startswith("http:") else None,
    }
    return {"aws_region": "us-east-1"} | {key: value for key, value in options.items() if value}


@functools.cache
def _own_endpoint() -> str | None:
    """The server that botocore writes to, by a variable or a profile, unless it is Amazon's."""
    from botocore.configprovider import ConfiguredEndpointProvider

    session = _aws_session()
    scoped = session.get_scoped_config()
    return ConfiguredEndpointProvider(session.full_config, scoped, "s3").provide()


@functools.cache
def _share_authority() -> IO[bytes] | None:
    """Polars has no option for botocore's `ca_bundle`. It trusts the file that a variable names,
    so that file gets the system's authorities and the bundle. It lasts as long as the cache."""
    import ssl
    import tempfile

    if not (bundle := _aws_session().get_config_variable("ca_bundle")):
        return None
    both = tempfile.NamedTemporaryFile(buffering=0)  # noqa: SIM115
    for path in filter(None, (ssl.get_default_verify_paths().cafile, bundle)):
        both.write(Path(path).read_bytes() + b"\n")
    os.environ["SSL_CERT_FILE"] = both.name
    return both


@functools.cache
def _aws_session() -> Any:
    from botocore.session import get_session

    return get_session()
