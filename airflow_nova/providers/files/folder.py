"""Lists the files of a folder connection."""

from pathlib import Path

from airflow_nova.errors import ConfigError
from airflow_nova.resources.patterns import find_files


def folder_files(root: Path, pattern: str) -> dict[str, Path]:
    """The regular files under `root` that match, by relative POSIX path. `..` and symlinks are refused."""
    try:
        return find_files(root, pattern)
    except OSError as error:
        raise ConfigError(f"cannot list {error.filename}: {error.strerror}; check the folder") from error
