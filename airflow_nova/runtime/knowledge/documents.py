"""The documents of a collection, as titles and texts."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.embeddings import EXTRA
from airflow_nova.providers.extras import needs_extra
from airflow_nova.providers.files import FileSource
from airflow_nova.providers.items import storable
from airflow_nova.providers.source import Source
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.resources.patterns import matching

MOST_BYTES = 100 * 2**20
_HEADING = re.compile(r"^#{1,6}[ \t]+(.+)$", re.MULTILINE)


class Document(NamedTuple):
    path: str
    title: str
    text: str


DOCUMENT = pa.schema((name, pa.string()) for name in Document._fields)


class Documents:
    """Files of other kinds, such as a page's images, are passed over."""

    def __init__(self, files: Source, options: SourceOptions) -> None:
        assert isinstance(files, FileSource) and options.files
        self.store, self._encoding = files.store, options.encoding
        self.paths = [path for path in matching(options.files, self.store.paths) if _kind(path) in _READERS]
        if not self.paths:
            raise ConfigError(
                f"no file that matches {options.files!r} ends in {', '.join(_READERS)}; correct the pattern"
            )

    def read(self, path: str) -> Document:
        self.store.fetch([path])
        file = self.store.paths[path]
        try:
            if file.stat().st_size > MOST_BYTES:
                raise DataError(f"it is larger than {MOST_BYTES >> 20} MiB; split it")
            title, text = _READERS[_kind(path)](file, self._encoding)
        except OSError as error:
            raise DataError(f"{path}: it cannot be read ({error.strerror}); check the file") from None
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        return Document(
            path, storable(title).strip()[:300] or PurePosixPath(path).stem, storable(text).strip()
        )

    def batches(self) -> Iterator[pa.RecordBatch]:
        return (pa.RecordBatch.from_pylist([self.read(path)._asdict()], DOCUMENT) for path in self.paths)


def is_markdown(path: str) -> bool:
    return _READERS[_kind(path)] is _markdown


def some_of(paths: Collection[str]) -> str:
    return ", ".join(sorted(paths)[:5]) + (f" and {len(paths) - 5:,} more" if len(paths) > 5 else "")


def _kind(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _text(file: Path, encoding: str) -> tuple[str, str]:
    try:
        return "", file.read_text(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise DataError(
            f"the text is not {encoding}; save it so, or set `encoding`, such as cp1252"
        ) from None


def _markdown(file: Path, encoding: str) -> tuple[str, str]:
    text = _text(file, encoding)[1]
    heading = _HEADING.search(text)
    return heading[1] if heading else "", text


def _html(file: Path, encoding: str) -> tuple[str, str]:
    with needs_extra(*EXTRA):
        from airflow_nova.providers.html_text import title_and_text
    return title_and_text(file.read_bytes())


def _pdf(file: Path, encoding: str) -> tuple[str, str]:
    with needs_extra(*EXTRA):
        import pypdf
    try:
        pdf = pypdf.PdfReader(file)
        return (pdf.metadata and pdf.metadata.title) or "", "\n\n".join(p.extract_text() for p in pdf.pages)
    except pypdf.errors.FileNotDecryptedError:
        raise DataError("it needs a password; save it without one") from None
    except Exception as error:  # A damaged file can raise anything.
        raise DataError(f"it is not a readable PDF ({type(error).__name__}); save it again") from None


_READERS: dict[str, Callable[[Path, str], tuple[str, str]]] = {
    **dict.fromkeys((".txt", ".text", ".rst"), _text),
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm"), _html),
    ".pdf": _pdf,
}
