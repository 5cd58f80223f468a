"""The published definitions that runs are pinned to."""

from functools import lru_cache

from airflow_nova.providers.objects.releases import Releases
from airflow_nova.resources.manifest import Manifest


class Manifests:
    def __init__(self, releases: Releases) -> None:
        self.digests_of = lru_cache(maxsize=64)(releases.manifests)
        self.by_digest = lru_cache(maxsize=256)(
            lambda digest: Manifest.model_validate_json(releases.manifest(digest))
        )

    def find(self, release: str, pipeline: str) -> Manifest | None:
        digest = self.digests_of(release).get(pipeline)
        return self.by_digest(digest) if digest else None
