"""File patterns: `*` and `?` stay inside one folder, `**` crosses folders."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from airflow_nova.errors import ConfigError


def matching(pattern: str, paths: Iterable[str]) -> list[str]:
    """The relative POSIX paths that match, sorted.

    Letter case is ignored, so `*.csv` does not leave `MARCH.CSV` behind.
    """
    segments = _segments(pattern.lower())
    return sorted(path for path in paths if _matches(segments, tuple(path.lower().split("/"))))


def find_files(root: Path, pattern: str) -> dict[str, Path]:
    """The files under `root` that match, by relative path. A symlink on the way is refused."""
    found: dict[str, Path] = {}
    segments = _segments(pattern.lower())
    folders: list[tuple[Path, tuple[str, ...]]] = [(root, ())]
    while folders:
        folder, parents = folders.pop()
        for path in folder.iterdir():
            names = (*parents, path.name)
            is_folder = path.is_dir()
            if not _matches(segments, tuple(name.lower() for name in names), as_folder=is_folder):
                continue
            if path.is_symlink():
                raise ConfigError(f"{'/'.join(names)} is a symlink; put the file itself there")
            if is_folder:
                folders.append((path, names))
            elif path.is_file():
                found["/".join(names)] = path
    return dict(sorted(found.items()))


def _segments(pattern: str) -> tuple[str, ...]:
    path = PurePosixPath(pattern)
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or not path.parts:
        raise ConfigError(f"{pattern!r} is not allowed; give a relative path without `..` or `.git`")
    if path.parts.count("**") > 2:
        raise ConfigError(f"{pattern!r} has more than two `**`; use fewer")
    return (*path.parts, "*") if path.name == "**" else path.parts


def _matches(segments: tuple[str, ...], names: tuple[str, ...], as_folder: bool = False) -> bool:
    """With `as_folder`: whether a file below `names` could match."""
    if not names:
        return bool(segments) == as_folder
    if not segments:
        return False
    segment, name = segments[0], names[0]
    # Wildcards pass over hidden files and the lock files that Excel leaves beside an open workbook.
    visible = not name.startswith((".", "~$"))
    if segment == "**":
        return _matches(segments[1:], names, as_folder) or (
            visible and _matches(segments, names[1:], as_folder)
        )
    fits = name == segment or (visible and fnmatchcase(name, segment))
    return fits and _matches(segments[1:], names[1:], as_folder)
