"""Lists the files of a folder connection."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from airflow_nova.errors import ConfigError
from airflow_nova.resources.patterns import matching


def folder_files(root: Path, pattern: str) -> dict[str, Path]:
    """The regular files under `root` that match, by relative POSIX path. None lies outside `root`."""
    path = PurePosixPath(pattern)
    if path.is_absolute() or ".." in path.parts:
        raise ConfigError(f"the pattern {pattern!r} leaves its folder; write it relative to it, without `..`")
    root = root.resolve()
    try:
        found = {file.relative_to(root).as_posix(): file for file in _walk(root, path.parts)}
    except OSError as error:
        raise ConfigError(f"cannot list {error.filename}: {error.strerror}; check the folder") from error
    files = {name: found[name].resolve() for name in matching(pattern, sorted(found))}
    for name, file in files.items():
        # Leaving it out in silence would load less than the pattern promises.
        if not file.is_relative_to(root):
            raise ConfigError(
                f"{name} is a link that leaves the folder; copy the file in, or remove the link"
            )
    return files


def _walk(folder: Path, segments: tuple[str, ...]) -> Iterator[Path]:
    """The files that the pattern's segments could reach. Links to folders are not followed."""
    if not segments:
        return
    crosses = "**" in segments[0]
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        if entry.is_file():
            yield Path(entry.path)
        elif entry.is_dir(follow_symlinks=False) and (crosses or matching(segments[0], [entry.name])):
            yield from _walk(Path(entry.path), segments if crosses else segments[1:])
