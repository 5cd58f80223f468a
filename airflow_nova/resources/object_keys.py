"""The layout of the object store."""

import hashlib
from urllib.parse import quote

LATEST_RELEASE = "releases/latest"
_MAX_SEGMENT = 200


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def release_key(digest: str) -> str:
    """A release maps the name of every live pipeline to the digest of its manifest."""
    return f"releases/{digest}.json"


def manifest_key(digest: str) -> str:
    return f"manifests/{digest}.json"


def file_key(group: str, digest: str) -> str:
    """Per group, so that knowing a file's digest does not give another group its content."""
    return f"files/{group}/{digest}"


def run_key(group: str, pipeline: str, run_id: str, name: str) -> str:
    return "/".join(["_runs", *map(_segment, (group, pipeline, run_id, name))])


def _segment(text: str) -> str:
    segment = quote(text, safe=":+")
    return digest_of(text.encode()) if len(segment) > _MAX_SEGMENT or not segment.strip(".") else segment
