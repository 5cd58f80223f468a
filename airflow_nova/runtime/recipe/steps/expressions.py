"""Steps made of SQL over one row: cross-field rules, derived columns, and a recipe's own kinds."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa
from sqlglot import exp

from airflow_nova.errors import ConfigError
from airflow_nova.governance.rules.conversion import MACHINE, as_text, convert, misfit, stripped
from airflow_nova.governance.rules.expressions import Expression, compile_expression, precise
from airflow_nova.governance.rules.masks import is_null, is_true
from airflow_nova.governance.rules.verdicts import Reason, Verdicts
from airflow_nova.providers.column_options import arrow_type
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.library import CrossFieldParams, RowRule
from airflow_nova.runtime.recipe.flow import Flow, with_columns
from airflow_nova.runtime.recipe.sources import about
from airflow_nova.runtime.recipe.sql_types import sql_type
from airflow_nova.runtime.recipe.step_context import StepContext

Params = Mapping[str, exp.Expr]


def check_rows(step: StepContext, params: CrossFieldParams, flow: Flow) -> Flow:
    return _checked(step, flow, dict(sorted(params.rules.items())))


def run_sql_kind(step: StepContext, params: Model, flow: Flow) -> Flow:
    kind = step.recipe.kinds[step.node.kind]
    values: dict[str, exp.Expr] = {}
    for name, given in params.model_dump().items():
        with about(f"the parameter {name}"):
            values[name] = _parameter(kind.params[name].type, given, flow)
    if kind.valid:
        flow = _checked(step, flow, {step.node.kind: RowRule(valid=kind.valid, message=kind.message)}, values)
    return derive_columns(step, flow, kind.columns, values)


def derive_columns(
    step: StepContext, flow: Flow, texts: Mapping[str, str], params: Params | None = None
) -> Flow:
    if not texts:
        return flow
    expressions = _compiled(flow, dict(sorted(texts.items())), params, "column")
    evaluate, empty = step.rulebook.evaluator.evaluate, pa.RecordBatch.from_pylist([], flow.schema)

    def derive(batch: pa.RecordBatch) -> pa.RecordBatch:
        verdicts, results = Verdicts(len(batch)), evaluate(list(expressions.values()), batch)
        for name, result in zip(expressions, results, strict=True):
            verdicts.reject(result.failed, Reason(step.node.kind, f"{name} could not be computed", name))
        added = {name: result.values for name, result in zip(expressions, results, strict=True)}
        return step.without_rejected(with_columns(batch, added), verdicts, flow.sources)

    kinds = dict(zip(expressions, evaluate(list(expressions.values()), empty), strict=True))
    return flow.mapped(derive, {n: flow.derived(kinds[n].values.type, expressions[n].columns) for n in texts})


def _checked(
    step: StepContext, flow: Flow, rules: Mapping[str, RowRule], params: Params | None = None
) -> Flow:
    conditions = list(
        _compiled(flow, {name: rule.valid for name, rule in rules.items()}, params, "rule").values()
    )

    def check(batch: pa.RecordBatch) -> pa.RecordBatch:
        verdicts, results = Verdicts(len(batch)), step.rulebook.evaluator.evaluate(conditions, batch)
        for (name, rule), (holds, failed) in zip(rules.items(), results, strict=True):
            verdicts.reject(failed, Reason(name, "the rule could not process this row"))
            verdicts.reject(
                ~is_true(holds) & ~is_null(holds), Reason(name, rule.message or f"breaks the rule {name}")
            )
        return step.without_rejected(batch, verdicts, flow.sources)

    return flow.mapped(check)


def _compiled(
    flow: Flow, texts: Mapping[str, str], params: Params | None, what: str
) -> dict[str, Expression]:
    types = {name: sql_type(column.type) for name, column in flow.columns.items()}
    compiled = {}
    for name, text in texts.items():
        with about(f"the {what} {name}"):
            compiled[name] = compile_expression(text, types, params, is_condition=what == "rule")
    return compiled


def _parameter(kind: str, given: object, flow: Flow) -> exp.Expr:
    """A node of the tree, so that no value can change the expression around it."""
    text = str(given).lower() if isinstance(given, bool) else str(given)
    if kind == "column":
        flow.require([text])
        return exp.column(text, quoted=True)
    if kind == "varchar":
        return exp.Literal.string(text)
    value = convert(stripped(pa.array([text])), arrow_type(kind), MACHINE).values
    if value.null_count:
        raise ConfigError(f"{text[:80]!r} {misfit(value.type)}; correct it")
    return exp.cast(exp.Literal.string(as_text(value)[0].as_py()), precise(kind), dialect="trino")
