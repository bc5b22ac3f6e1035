"""Files under one URI, a local folder or S3 alike."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl
    from fsspec import AbstractFileSystem


@dataclass(frozen=True)
class Store:
    """Addresses files by paths relative to `root`. It pickles, so steps can carry it."""

    root: str

    def uri(self, path: str) -> str:
        return f"{self.root.rstrip('/')}/{path}"

    @property
    def filesystem(self) -> "AbstractFileSystem":
        from fsspec.core import url_to_fs

        return url_to_fs(self.root)[0]

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        uri = self.uri(path)
        if "://" not in self.root:
            self.filesystem.makedirs(uri.rpartition("/")[0], exist_ok=True)
        with self.filesystem.open(uri, "wb") as file:
            yield file

    def open(self, path: str) -> IO[bytes]:
        return self.filesystem.open(self.uri(path), "rb")

    def write_parquet(self, path: str, frame: "pl.DataFrame", **options: Any) -> None:
        with self.create(path) as file:
            frame.write_parquet(file, **options)

    def scan(self, paths: str | Sequence[str]) -> "pl.LazyFrame":
        import polars as pl

        uris = [self.uri(path) for path in ([paths] if isinstance(paths, str) else paths)]
        return pl.scan_parquet(uris, glob=False, hive_partitioning=False)

    def files(self, folder: str) -> list[str]:
        """The paths of all files below a folder, sorted."""
        return sorted(self.sizes(folder))

    def sizes(self, folder: str) -> dict[str, int]:
        filesystem = self.filesystem
        filesystem.invalidate_cache()
        root = f"{filesystem._strip_protocol(self.root)}/"
        found = filesystem.find(self.uri(folder), detail=True)
        return {path.removeprefix(root): file["size"] for path, file in found.items()}

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.rm(self.uri(path), recursive=True)
