"""Signed, short-lived word from the server to a worker: who asks, and what the policies come to for them."""

from __future__ import annotations

import secrets
import time
from functools import lru_cache
from typing import NamedTuple

import msgspec
from filelock import FileLock

from airflow_nova.governance.access import Identity
from airflow_nova.governance.subject import Subject, narrowed
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.policies import Book, Rule
from airflow_nova.settings import Settings

LIFETIME_SECONDS = 120
_KEY = "grants.key"
_ALGORITHM = "HS256"


class Grant(NamedTuple):
    subject: Subject
    rules: tuple[Rule, ...]


class _Claims(msgspec.Struct, frozen=True):
    subject: Subject
    book: str
    rules: list[tuple[int, list[int]]]
    """Each that binds, with its masks that hold, by their places in the book with that digest."""
    exp: int


def grant_for(subject: Subject, book: Book) -> Grant:
    return Grant(subject, _binding(msgspec.json.encode(subject), book) if book.rules else ())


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
    grant, expiry = _decoded(key, token, book) if key and token else (None, 0)
    if grant is None or expiry <= time.time() or grant.subject.user != identity.user:
        return grant_for(Subject.unverified(identity), book)
    return grant


@lru_cache(maxsize=64)
def _binding(subject: bytes, book: Book) -> tuple[Rule, ...]:
    return msgspec.json.decode(subject, type=Subject).compiled(book.rules)


@lru_cache(maxsize=64)
def _signed(key: bytes, subject: bytes, book: Book, expiry: int) -> str:
    import jwt

    whom = msgspec.json.decode(subject, type=Subject)
    rules = [
        (place, whom.masks_holding(rule)) for place, rule in enumerate(book.rules) if whom.is_bound_by(rule)
    ]
    return jwt.encode(msgspec.to_builtins(_Claims(whom, book.digest, rules, expiry)), key, _ALGORITHM)


@lru_cache(maxsize=64)
def _decoded(key: bytes, token: str, book: Book) -> tuple[Grant | None, int]:
    import jwt

    try:
        claims = msgspec.convert(jwt.decode(token, key, [_ALGORITHM]), _Claims)
    except jwt.InvalidTokenError:
        return None, 0
    if claims.book != book.digest:
        return grant_for(claims.subject, book), claims.exp
    return Grant(
        claims.subject, narrowed((book.rules[place], masks) for place, masks in claims.rules)
    ), claims.exp
