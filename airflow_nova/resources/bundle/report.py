"""Collects every fault of a bundle, each with its file, line and key."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.document import Document, DocumentError, read_document
from airflow_nova.resources.problems import KeyPath, Problem, problems_of

M = TypeVar("M", bound=BaseModel)


class Fault(NamedTuple):
    file: str
    line: int
    problem: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.problem}"


class BundleError(ConfigError):
    def __init__(self, faults: set[Fault]) -> None:
        self.faults = sorted(faults)
        super().__init__("\n".join(map(str, self.faults)))


class SourceFile:
    """A file of the bundle. Its faults go to a set that all the files share."""

    def __init__(self, name: str, path: Path, faults: set[Fault]) -> None:
        self.name = name
        self._faults = faults
        try:
            self.document = read_document(path)
        except DocumentError as error:
            self.document = Document()
            faults.add(Fault(name, error.line, str(error)))

    def report(self, problem: Problem) -> None:
        self._faults.add(Fault(self.name, self.document.line_of(problem.path), str(problem)))

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """Report a ConfigError under this key, and go on."""
        try:
            yield
        except ConfigError as error:
            self.report(Problem(path, str(error)))

    def parse(self, model: type[M], data: Any, path: KeyPath = ()) -> M | None:
        """The model, without its unknown keys so that its other faults can be found too."""
        try:
            return model.model_validate(data, by_name=False, by_alias=True)
        except ValidationError as error:
            for problem in problems_of(error, model, path):
                self.report(problem)
            unknown = [detail["loc"] for detail in error.errors() if detail["type"] == "extra_forbidden"]
        if not unknown:
            return None
        known = copy.deepcopy(data)
        for *parents, key in unknown:
            del reduce(getitem, parents, known)[key]
        return self.parse(model, known, path)
