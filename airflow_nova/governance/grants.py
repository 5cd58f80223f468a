"""Signed, short-lived word from the server to a worker: who asks, and what the policies come to for them."""

from __future__ import annotations

import secrets
import time
from functools import lru_cache

import msgspec
from filelock import FileLock

from airflow_nova.governance.access import Identity
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.policies import Book, Rule
from airflow_nova.settings import Settings

LIFETIME_SECONDS = 120
_KEY = "grants.key"
_ALGORITHM = "HS256"


class Grant(msgspec.Struct, frozen=True):
    subject: Subject
    book: str
    """The digest of the policies that `rules` were compiled from."""
    rules: tuple[Rule, ...]
    exp: int = 0


def grant_for(subject: Subject, book: Book) -> Grant:
    return Grant(subject, book.digest, _binding(msgspec.json.encode(subject), book) if book.rules else ())


def sign(settings: Settings, subject: Subject, book: Book) -> str:
    """Within half a lifetime, the same subject and policies get the same token."""
    home, half = FolderObjects(settings.home), LIFETIME_SECONDS // 2
    if not home.exists(_KEY):
        with FileLock(home.path("grants.lock")):
            if not home.exists(_KEY):
                home.write(_KEY, [secrets.token_bytes(32)])
    expiry = int(time.time()) // half * half + LIFETIME_SECONDS
    return _signed(home.read(_KEY), msgspec.json.encode(subject), book, expiry)


def verified(settings: Settings, token: str | None, identity: Identity, book: Book) -> Grant:
    """Without a good token every policy binds, even an administrator, and there are no attributes."""
    key = FolderObjects(settings.home).read_if_exists(_KEY) if token else None
    grant = _decoded(key, token) if key and token else None
    if grant is None or grant.exp <= time.time() or grant.subject.user != identity.user:
        return grant_for(Subject.unverified(identity), book)
    return grant if grant.book == book.digest else grant_for(grant.subject, book)


@lru_cache(maxsize=64)
def _binding(subject: bytes, book: Book) -> tuple[Rule, ...]:
    return msgspec.json.decode(subject, type=Subject).compiled(book.rules)


@lru_cache(maxsize=64)
def _signed(key: bytes, subject: bytes, book: Book, expiry: int) -> str:
    import jwt

    grant = grant_for(msgspec.json.decode(subject, type=Subject), book)
    return jwt.encode(msgspec.to_builtins(grant) | {"exp": expiry}, key, _ALGORITHM)


@lru_cache(maxsize=64)
def _decoded(key: bytes, token: str) -> Grant | None:
    import jwt

    try:
        return msgspec.convert(jwt.decode(token, key, [_ALGORITHM]), Grant)
    except jwt.InvalidTokenError:
        return None
