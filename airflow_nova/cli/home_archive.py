"""A home as one gzipped tar file."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import sqlite3
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from airflow_nova.errors import ConfigError, DataError, UnavailableError
from airflow_nova.providers.disk import sync
from airflow_nova.settings import Settings

# The first member. It holds the path of the home.
_ORIGIN = "nova-backup-of"
_STORE, _CATALOG, _AIRFLOW = "store.db", "lake/catalog.db", "airflow/airflow.db"
_LEFT_OUT = {
    *("tmp", "logs", "server.lock", "server.url", "airflow/bundles", "airflow/logs/dag_processor"),
    *(name + suffix for name in (_STORE, _CATALOG, _AIRFLOW) for suffix in ("", "-wal", "-shm", "-journal")),
}
_BUSY_SECONDS = 60
_BUFFER_BYTES = 2**20


def write_backup(settings: Settings, file: Path) -> int:
    """Returns the number of files. `file` appears whole or not at all, and only its owner may read it."""
    if not any((settings.home / name).exists() for name in (_STORE, _CATALOG)):
        raise ConfigError(f"{settings.home} has no store and no lake; set NOVA_HOME to the home to back up")
    if os.path.lexists(file):
        raise ConfigError(f"{file} exists; give a new name")
    if file.resolve().is_relative_to(settings.home):
        raise ConfigError(f"{file} lies in the home, and would be lost with it; give a path outside")
    with TemporaryDirectory(dir=file.parent, prefix=".nova-backup-") as folder, _frozen(settings) as copy:
        (partial := Path(folder) / file.name).touch(0o600)
        # Most of a home is Parquet, which is compressed already. Gzip is here for its checksum.
        with tarfile.open(partial, "w:gz", compresslevel=0, dereference=True) as archive:
            origin, header = os.fsencode(settings.home), tarfile.TarInfo(_ORIGIN)
            header.size = len(origin)
            archive.addfile(header, io.BytesIO(origin))
            for entry in sorted(copy.iterdir()):
                archive.add(entry, entry.name)
            files = sum(member.isfile() for member in archive.getmembers()) - 1
        sync(partial)
        partial.rename(file)
    sync(file.parent)
    return files


def read_backup(file: Path, home: Path) -> int:
    """Returns the number of files. Nothing is put in place before the whole backup has proved sound."""
    if home.exists() and any(home.iterdir()):
        raise ConfigError(f"{home} is not empty; stop the server and move that folder away first")
    try:
        with (
            gzip.open(file) as stream,
            tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES) as archive,
        ):
            _require_origin(archive, home, file)
            home.mkdir(parents=True, exist_ok=True)
            home.chmod(0o700)
            with TemporaryDirectory(dir=home) as folder:
                for member in iter(archive.next, None):
                    _extract(archive, member, Path(folder))
                # The checksum is compared at the end of the stream.
                while stream.read(_BUFFER_BYTES):
                    pass
                for entry in list(Path(folder).iterdir()):
                    entry.rename(home / entry.name)
            os.sync()
            return sum(member.isfile() for member in archive.getmembers()) - 1
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(
            f"{file} is damaged, or is no backup of Nova ({error}); nothing was restored"
        ) from None


def _require_origin(archive: tarfile.TarFile, home: Path, file: Path) -> None:
    first = archive.next()
    if not (first and first.name == _ORIGIN and (content := archive.extractfile(first))):
        raise tarfile.TarError("it does not begin as one")
    if (origin := os.fsdecode(content.read(_BUFFER_BYTES))) != str(home):
        raise ConfigError(
            f"{file} is a backup of {origin}, and Iceberg tables name their files by full path; "
            f"restore it with NOVA_HOME={origin}"
        )


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """By hand, as Debian 12's Python lacks the filter that keeps a member inside the folder."""
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts or not (member.isdir() or member.isfile()):
        raise tarfile.TarError("it holds a link, or a path outside the home")
    target = folder / name
    if content := archive.extractfile(member):
        target.touch(member.mode & 0o777 | 0o600)
        with target.open("wb") as file:
            shutil.copyfileobj(content, file, _BUFFER_BYTES)
        os.utime(target, (member.mtime, member.mtime))
    else:
        target.mkdir()


@contextmanager
def _frozen(settings: Settings) -> Iterator[Path]:
    """The home as of one moment. Its files are replaced and never changed, so hard links hold them."""
    home = settings.home
    settings.scratch_dir.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=settings.scratch_dir, prefix="backup-") as folder:
        copy = Path(folder)
        # Nearly all the bytes, before any writer has to wait. One that is dropped meanwhile does no harm.
        with suppress(FileNotFoundError):
            for data in settings.lake_dir.rglob("*.parquet"):
                (target := copy / data.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
                _hold(data, target)
        try:
            # No commit lands meanwhile, and a file is deleted only after a commit has let go of it.
            with ExitStack() as locks:
                for name in (_STORE, _CATALOG):
                    if (home / name).exists():
                        locks.enter_context(closing(_open(home / name))).execute("BEGIN IMMEDIATE")
                for name in (_STORE, _AIRFLOW, _CATALOG):
                    _copy_database(home / name, copy / name)
                _link(home, copy, "", but={*_LEFT_OUT, "airflow"})
        except sqlite3.Error as error:
            raise UnavailableError(f"no backup was made: a database of the home answered: {error}") from None
        _link(home, copy, "airflow", but=_LEFT_OUT)
        yield copy


def _open(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=_BUSY_SECONDS, isolation_level=None)


def _copy_database(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(exist_ok=True)
        with closing(_open(source)) as reader, closing(_open(target)) as writer:
            reader.backup(writer)


def _link(home: Path, copy: Path, name: str, but: set[str]) -> None:
    """Follows symbolic links, as the lake may be one. What is gone by now was nobody's."""
    source, target = home / name, copy / name
    with suppress(FileNotFoundError):
        if source.is_dir():
            target.mkdir(exist_ok=True)
            for child in (str(entry.relative_to(home)) for entry in source.iterdir()):
                if child not in but:
                    _link(home, copy, child, but)
        elif source.is_file():
            _hold(source, target)


def _hold(source: Path, target: Path) -> None:
    if target.exists():
        ours, theirs = target.stat(), source.stat()
        if (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns):
            return
        target.unlink()
    try:
        target.hardlink_to(source.resolve() if source.is_symlink() else source)
    except OSError:
        shutil.copy2(source, target)  # It is on another disk.
