"""An element's rules, in order, and then its type, applied to a whole column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import SqlError
from airflow_nova.governance.rules.conversion import (
    MACHINE,
    Notations,
    ambiguity,
    convert,
    explained_dates,
    misfit,
    stripped,
)
from airflow_nova.governance.rules.evaluator import Evaluator
from airflow_nova.governance.rules.expressions import VALUE, SqlRule, compile_rule
from airflow_nova.governance.rules.masks import Mask, blanked, is_null, is_true
from airflow_nova.governance.rules.python_rules import PythonRules
from airflow_nova.governance.rules.verdicts import UNPROCESSABLE, Reason, Verdicts
from airflow_nova.providers.column_options import arrow_type
from airflow_nova.resources.recipe import Recipe, Rule

TYPE_RULE = "type"
_PROBED_ROWS = 4096


class Cells:
    """A column on its way through the rules."""

    def __init__(self, values: pa.Array, notations: Notations) -> None:
        self.verdicts = Verdicts(len(values))
        self._notations = notations
        self._from_machine = np.zeros(len(values), bool)
        """Text that began as a number or a date, and so is not in the source's notation."""
        self.replace(values)

    def replace(self, values: pa.Array, were_typed: Mask | None = None) -> None:
        self._values = stripped(values)
        self._views: dict[pa.DataType, pa.Array] = {self._values.type: self._values}
        self._from_machine |= not pa.types.is_string(self._values.type)
        if were_typed is not None:
            self._from_machine |= were_typed

    def seen_as(self, kind: pa.DataType) -> pa.Array:
        """Rejects the values that are not of this type."""
        if kind not in self._views:
            values, ambiguous = convert(self._values, kind, self._notations)
            if pa.types.is_string(self._values.type) and self._from_machine.any():
                plain = convert(self._values, kind, MACHINE).values
                known = self._from_machine & ~is_null(plain)
                values, ambiguous = pc.if_else(known, plain, values), ambiguous & ~known
            self.verdicts.reject(ambiguous, Reason(TYPE_RULE, ambiguity(kind)))
            misfits = is_null(values) & ~is_null(self._values)
            for dates, message in explained_dates(self._values, misfits, kind, self._notations):
                self.verdicts.reject(dates, Reason(TYPE_RULE, message))
            self.verdicts.reject(misfits, Reason(TYPE_RULE, misfit(kind)))
            self._views[kind] = values
        return self._views[kind]


class Chain:
    def __init__(
        self, steps: Sequence[Callable[[Cells], None]], kind: pa.DataType, is_volatile: bool
    ) -> None:
        self.type = kind
        self._steps, self._is_volatile = steps, is_volatile

    def run(self, values: pa.Array, notations: Notations) -> tuple[pa.Array, Verdicts]:
        """What it gives for a rejected value means nothing."""
        if self._is_volatile or not self._repeats(values):
            return self._run(values, notations)
        coded = values.dictionary_encode(null_encoding="encode")
        results, verdicts = self._run(coded.dictionary, notations)
        verdicts.codes = verdicts.codes.take(coded.indices.to_numpy())
        return results.take(coded.indices), verdicts

    def _run(self, values: pa.Array, notations: Notations) -> tuple[pa.Array, Verdicts]:
        cells = Cells(values, notations)
        for step in self._steps:
            step(cells)
        return cells.seen_as(self.type), cells.verdicts

    def _repeats(self, values: pa.Array) -> bool:
        """Whether it pays to work on the distinct values only."""
        has_work = bool(self._steps) or values.type != self.type
        if not has_work or len(values) < _PROBED_ROWS or isinstance(values.type, pa.BaseExtensionType):
            return False
        return len(values[:_PROBED_ROWS].unique()) < 0.9 * _PROBED_ROWS


class Rulebook:
    """A recipe's rules for one run. Elements with the same rules and type share a chain."""

    def __init__(self, recipe: Recipe, scratch: Path) -> None:
        self.evaluator = Evaluator(scratch)
        self._recipe = recipe
        self._python = PythonRules(scratch)
        self._compiled: dict[tuple[str, str], SqlRule] = {}
        self._lists: dict[str, tuple[pa.Array, pa.Array]] = {}
        self._chains: dict[tuple[str | None, ...], Chain] = {}

    def chain(self, name: str) -> Chain:
        element = self._recipe.elements[name]
        key = (element.type, element.allowed, *element.rules)
        if key not in self._chains:
            self._chains[key] = self._new_chain(name, element.type)
        return self._chains[key]

    def close(self) -> None:
        self._python.close()
        self.evaluator.close()

    def _new_chain(self, element: str, kind: str) -> Chain:
        steps, is_volatile = [], False
        for name, rule in self._recipe.rules_of(element):
            if rule.kind != "sql":
                steps.append(partial(self._run_python if rule.python else self._run_list, name, rule))
                continue
            try:
                compiled = self._compiled.get((name, kind)) or compile_rule(rule, kind)
            except SqlError as error:
                raise SqlError(f"the rule {name}, on the element {element}: {error}") from None
            self._compiled[name, kind] = compiled
            steps.append(partial(self._run_sql, name, rule, compiled))
            is_volatile |= any(part.is_volatile for part in (compiled.valid, compiled.value) if part)
        return Chain(steps, arrow_type(kind), is_volatile)

    def _run_sql(self, name: str, rule: Rule, compiled: SqlRule, cells: Cells) -> None:
        values = cells.seen_as(arrow_type(compiled.type))
        seen = np.ones(len(values), bool) if rule.nulls else ~is_null(values)
        expressions = [part for part in (compiled.valid, compiled.value) if part]
        results = self.evaluator.evaluate(expressions, pa.record_batch({VALUE: values}))
        if compiled.valid:
            cells.verdicts.reject(seen & results[0].failed, Reason(name, UNPROCESSABLE))
            cells.verdicts.reject(
                seen & ~is_true(results[0].values), Reason(name, rule.message or _broken(name))
            )
        if compiled.value:
            cells.verdicts.reject(seen & results[-1].failed, Reason(name, UNPROCESSABLE))
            changed = results[-1].values
            cells.replace(blanked(changed, ~seen & ~is_null(changed)))

    def _run_list(self, name: str, rule: Rule, cells: Cells) -> None:
        assert rule.allowed
        allowed, values = self._recipe.lists[rule.allowed], cells.seen_as(pa.string())
        if rule.allowed not in self._lists:
            spellings, meanings = (pa.array([p[i] for p in allowed.spellings], pa.string()) for i in (0, 1))
            self._lists[rule.allowed] = (
                pc.utf8_lower(spellings) if allowed.ignore_case else spellings,
                meanings,
            )
        spellings, meanings = self._lists[rule.allowed]
        places = pc.index_in(pc.utf8_lower(values) if allowed.ignore_case else values, spellings)
        unknown = is_null(places) if rule.nulls else is_null(places) & ~is_null(values)
        cells.verdicts.reject(unknown, Reason(name, rule.message or f"is not in the list {rule.allowed}"))
        if allowed.ignore_case or allowed.aliases:
            cells.replace(meanings.take(places))

    def _run_python(self, name: str, rule: Rule, cells: Cells) -> None:
        values = blanked(cells.seen_as(arrow_type(rule.type or "varchar")), cells.verdicts.rejected)
        outcomes = self._python.apply(name, rule, convert(values, pa.string(), MACHINE).values)
        messages = outcomes.messages.dictionary_encode()
        reasons = [
            Reason(name, text or rule.message or _broken(name)) for text in messages.dictionary.to_pylist()
        ]
        cells.verdicts.adopt(messages.indices.fill_null(-1).to_numpy() + 1, reasons)
        cells.replace(outcomes.texts, is_true(outcomes.were_typed))


def _broken(rule: str) -> str:
    return f"breaks the rule {rule}"
