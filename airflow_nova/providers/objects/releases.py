"""Published manifests: the server writes them, and Airflow's DAG bundle reads them."""

import json
from collections.abc import Mapping

from airflow_nova.providers.objects.protocol import Objects
from airflow_nova.resources.object_keys import LATEST_RELEASE, digest_of, manifest_key, release_key

_EMPTY_RELEASE = digest_of(b"{}")


class Releases:
    """A release is immutable and named by its digest. It maps pipeline names to manifest digests."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def latest(self) -> str:
        published = self._objects.read_if_exists(LATEST_RELEASE)
        return published.decode() if published else _EMPTY_RELEASE

    def is_latest(self, manifests: Mapping[str, str]) -> bool:
        return digest_of(_encoded(manifests)) == self.latest()

    def manifests(self, release: str) -> dict[str, str]:
        return {} if release == _EMPTY_RELEASE else json.loads(self._objects.read(release_key(release)))

    def manifest(self, digest: str) -> bytes:
        return self._objects.read(manifest_key(digest))

    def add_manifest(self, content: bytes) -> str:
        digest = digest_of(content)
        self._objects.write(manifest_key(digest), [content])
        return digest

    def publish(self, manifests: Mapping[str, str]) -> None:
        content = _encoded(manifests)
        if (release := digest_of(content)) != self.latest():
            self._objects.write(release_key(release), [content])
            self._objects.write(LATEST_RELEASE, [release.encode()])


def _encoded(manifests: Mapping[str, str]) -> bytes:
    return json.dumps(manifests, sort_keys=True).encode()
