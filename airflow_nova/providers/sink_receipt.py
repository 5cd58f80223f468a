"""What a sink stores beside a table's rows, so that each write lands once."""

from __future__ import annotations

import hashlib

from msgspec import Struct

from airflow_nova.providers.sink import LostRaceError

_WRITE_IDS_KEPT = 5000
_COMMITS_KEPT = 100


class Receipt(Struct, frozen=True):
    checkpoint: str = ""
    write_ids: tuple[str, ...] = ()
    """Their digests."""
    commits: tuple[str, ...] = ()
    """A random token for each recent commit, by which a writer that lost the reply finds its own."""

    def has_landed(self, write_id: str | None) -> bool:
        return write_id is not None and digest(write_id) in self.write_ids

    def check(self, table: str, opened_at: str, write_id: str | None) -> None:
        if self.checkpoint != opened_at or self.has_landed(write_id):
            raise lost_race(table)

    def after(self, checkpoint: str, write_id: str | None, token: str) -> Receipt:
        write_ids = self.write_ids if write_id is None else (*self.write_ids, digest(write_id))
        return Receipt(checkpoint, write_ids[-_WRITE_IDS_KEPT:], (*self.commits, token)[-_COMMITS_KEPT:])


def lost_race(table: str) -> LostRaceError:
    return LostRaceError(f"{table} was changed by someone else during this load; run again")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
