"""The Airflow DAG bundle. Its versions are Nova's releases, so a run keeps the pipeline it started with."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from pprint import pformat
from typing import Any

from airflow.dag_processing.bundles.base import BaseDagBundle, BundleVersion

from airflow_nova.operators.settings import airflow_settings
from airflow_nova.providers.objects import open_objects, write_atomically
from airflow_nova.providers.objects.releases import Releases

BUNDLE_NAME = "nova"
_RELEASE_MARK = ".release"
_READS_AT_ONCE = 16
_DAG_FILE = '''"""An Airflow DAG that Nova generated. To change it, change the pipeline."""

from airflow_nova.dag_factory.factory import build_dag

dag = build_dag(
{manifest}
)
'''


def dag_file(pipeline: str) -> str:
    """One file each, so that a broken pipeline harms no other and an edit reparses only itself."""
    return f"{pipeline}.py"


class NovaDagBundle(BaseDagBundle):
    supports_versioning = True

    def __init__(self, **options: Any) -> None:
        # Looking for a new release is one small read.
        super().__init__(**{"refresh_interval": 0, **options})
        self._releases = Releases(open_objects(airflow_settings()))

    @property
    def path(self) -> Path:
        return self.versions_dir / self.version if self.version else self.base_dir / "latest"

    def initialize(self) -> None:
        if self.version is None:
            self.refresh()
        elif not self.path.exists():
            self._write_pinned(self.version)
        super().initialize()

    def get_current_version(self) -> BundleVersion:
        return BundleVersion(self.version or self._on_disk() or self._releases.latest())

    def refresh(self) -> None:
        release = self._releases.latest()
        if self.version is not None or release == self._on_disk():
            return
        with self.lock():
            self.path.mkdir(parents=True, exist_ok=True)
            wanted = self._sources(release)
            for name, source in wanted.items():
                # Untouched files keep their modification time, and Airflow does not read them again.
                file = self.path / name
                if not file.exists() or file.read_bytes() != source.read_bytes():
                    write_atomically(file, [source.read_bytes()])
            for file in self.path.glob("*.py"):
                if file.name not in wanted:
                    file.unlink()
            write_atomically(self.path / _RELEASE_MARK, [release.encode()])

    def _on_disk(self) -> str | None:
        mark = self.path / _RELEASE_MARK
        return mark.read_text() if mark.exists() else None

    def _write_pinned(self, release: str) -> None:
        self.versions_dir.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(dir=self.base_dir))
        for name, source in self._sources(release).items():
            os.link(source, staging / name)
        with suppress(OSError):  # Another task got there first.
            staging.rename(self.path)
        shutil.rmtree(staging, ignore_errors=True)

    def _sources(self, release: str) -> dict[str, Path]:
        """Each manifest is rendered once: a release usually changes one pipeline in a thousand."""
        folder, digests = self.base_dir / "sources", self._releases.manifests(release)
        files = {digest: folder / digest for digest in digests.values()}
        missing = [digest for digest, file in files.items() if not file.exists()]
        # A new pod has none, and a bucket takes its time over each.
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            files |= zip(missing, pool.map(self._render, [files[digest] for digest in missing]), strict=True)
        return {dag_file(name): files[digest] for name, digest in digests.items()}

    def _render(self, file: Path) -> Path:
        try:
            manifest = json.loads(self._releases.manifest(file.name))
        except (OSError, ValueError) as error:
            # Airflow lists this as the pipeline's import error, and goes on with the others.
            manifest = f"the manifest {file.name} cannot be read: {error}"
            file = file.with_suffix(".unread")  # So that the next release tries again.
        source = _DAG_FILE.format(manifest=pformat(manifest, width=110, sort_dicts=False))
        write_atomically(file, [source.encode()])
        return file
