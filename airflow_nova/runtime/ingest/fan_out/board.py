"""Work that one task has posted in the lake, and who has claimed which of its units."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

from cryptography.fernet import Fernet
from pydantic import BaseModel

from airflow_nova.providers.objects import Objects

_WORK, _TALLY = "work", "tally"


class Share(BaseModel):
    """The units that one attempt does in one go. They count together or not at all."""

    worker: str
    units: list[int] = []
    rows: int = 0
    status: Literal["working", "done", "released"] = "working"


class Tally(BaseModel):
    status: Literal["open", "kept", "abandoned", "gone"] = "open"
    """It leaves `open` once. That decides between committing the staged files and removing them."""
    waiting: list[int]
    shares: dict[str, Share] = {}

    def having(self, status: str) -> dict[str, Share]:
        return {name: share for name, share in self.shares.items() if share.status == status}


_GONE = Tally(status="gone", waiting=[])


@dataclass(frozen=True)
class Board:
    objects: Objects
    folder: str
    cipher: Fernet
    """Work holds connections, and is pickled: no one else who reaches the lake may read or forge it."""

    def postings(self) -> list[Posting]:
        names = {entry.key.rpartition("/")[2].rpartition(".")[0] for entry in self.objects.under(self.folder)}
        return [Posting(self, *name.split(".")) for name in sorted(names) if name.count(".") == 2]


@dataclass(frozen=True)
class Posting:
    board: Board
    lead: str
    """The attempt of the load that it belongs to."""
    owner: str
    name: str

    def post(self, work: object, units: int) -> None:
        self._write(_WORK, work)
        tally = Tally(waiting=list(range(units)))
        self.board.objects.write(self._key(_TALLY), [tally.model_dump_json().encode()])

    def work(self) -> Any:
        """Raises FileNotFoundError once the posting is removed."""
        return self._read(_WORK)

    def result(self, share: str) -> Any:
        return self._read(share)

    def tally(self) -> Tally:
        text = self.board.objects.read_if_exists(self._key(_TALLY))
        return Tally.model_validate_json(text) if text else _GONE

    def claim(self, name: str, worker: str, held: int = 0, rows: int = 0) -> int | None:
        """One more unit for a share that has `held`, also if the store has to ask twice."""

        def take(tally: Tally) -> None:
            share = tally.shares.get(name, Share(worker=worker))
            if tally.waiting and share.status == "working" and len(share.units) == held:
                share.units.append(tally.waiting.pop(0))
                share.rows, tally.shares[name] = rows, share

        tally = self._change(take)
        share = tally.having("working").get(name)
        return share.units[held] if tally.status == "open" and share and len(share.units) > held else None

    def count(self, name: str, rows: int) -> None:
        self._change(lambda tally: setattr(tally.shares[name], "rows", rows))

    def finish(self, name: str, rows: int, result: object) -> bool:
        """False only if the result surely does not count."""
        may_count = False

        def mark(tally: Tally) -> None:
            nonlocal may_count
            if (share := tally.shares[name]).status == "working":
                share.rows, share.status, may_count = rows, "done", True

        self._write(name, result)
        self._change(mark)
        if not may_count:
            self.board.objects.delete(self._key(name))
        return may_count

    def release(self, workers: Collection[str]) -> None:
        """Puts back what these attempts have not finished."""

        def put_back(tally: Tally) -> None:
            for share in tally.having("working").values():
                if share.worker in workers:
                    # In front: if a bad value stopped the share, the owner soon meets it too.
                    tally.waiting[:0], share.status = share.units[::-1], "released"

        self._change(put_back)

    def close(self, status: Literal["kept", "abandoned"]) -> bool:
        """Whether that is what it now says."""
        return self._change(lambda tally: setattr(tally, "status", status)).status == status

    def remove(self) -> None:
        objects, prefix = self.board.objects, self._key("")
        objects.delete(self._key(_TALLY))
        for key in [entry.key for entry in objects.under(self.board.folder) if entry.key.startswith(prefix)]:
            objects.delete(key)

    def _change(self, step: Callable[[Tally], None]) -> Tally:
        """Only an open tally changes. `step` runs again if another task got there first."""
        tally = _GONE

        def change(before: bytes) -> bytes:
            nonlocal tally
            tally = Tally.model_validate_json(before) if before else _GONE
            if tally.status != "open":
                return before
            step(tally)
            return tally.model_dump_json().encode()

        self.board.objects.change(self._key(_TALLY), change)
        return tally

    def _key(self, part: str) -> str:
        return f"{self.board.folder}/{self.lead}.{self.owner}.{self.name}.{part}"

    def _write(self, part: str, value: object) -> None:
        self.board.objects.write(self._key(part), [self.board.cipher.encrypt(pickle.dumps(value))])

    def _read(self, part: str) -> Any:
        return pickle.loads(self.board.cipher.decrypt(self.board.objects.read(self._key(part))))
