"""The FROM clause: tables, subqueries, UNNEST and joins."""

from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import unify
from airflow_nova.providers.dialect.comparisons import compare
from airflow_nova.providers.dialect.expressions import compile_condition, compile_value
from airflow_nova.providers.dialect.refusals import RefusedError, allow_only, spelling
from airflow_nova.providers.dialect.scope import Field, Output, Query, Scope
from airflow_nova.providers.dialect.types import BIGINT, parse_type, quote_name
from airflow_nova.providers.dialect.values import Value

Source = tuple[str, list[Field]]


def compile_from(first: exp.Expr, joins: list[exp.Join], scope: Scope) -> Source:
    return _joined(first, joins, scope, (f"t{scope.depth}_{n}" for n in count()))


def renamed(outputs: list[Output], names: list[str]) -> list[Output]:
    if not names:
        return outputs
    if len(names) != len(outputs):
        raise SqlError(
            f"The alias names {len(names)} columns ({', '.join(names)}), but there are {len(outputs)}."
        )
    return [Output(name, output.type) for name, output in zip(names, outputs, strict=True)]


def _joined(first: exp.Expr, joins: list[exp.Join], scope: Scope, aliases: Iterator[str]) -> Source:
    """A comma binds less tightly than JOIN, so ON sees only the tables since the last comma."""
    sql, fields = _relation(first, [], scope, aliases)
    before_comma: list[Field] = []
    for join in joins:
        allow_only(join, "this", "side", "kind", "on", "using")
        if join.this.args.get("joins"):  # a JOIN b JOIN c ON ... ON ...
            right_sql, right = _nested_join(join.this, scope, aliases)
        else:
            right_sql, right = _relation(join.this, before_comma + fields, scope, aliases)
        keyword = f"{join.side or 'INNER'} JOIN"
        if on := join.args.get("on"):
            fields += right
            sql += f" {keyword} {right_sql} ON {compile_condition(on, scope.seeing(fields), 'ON')}"
        elif using := join.args.get("using"):
            condition, fields = _using([column.name for column in using], join.side, fields, right)
            sql += f" {keyword} {right_sql} ON {condition}"
        elif join.kind == "CROSS":
            sql, fields = f"{sql} CROSS JOIN {right_sql}", fields + right
        else:
            sql, before_comma, fields = f"{sql}, {right_sql}", before_comma + fields, right
    return sql, before_comma + fields


def _nested_join(first: exp.Expr, scope: Scope, aliases: Iterator[str]) -> Source:
    joins = first.args.get("joins") or []
    sql, fields = _joined(first, joins, scope, aliases)
    return f"({sql})" if joins else sql, fields


def _using(names: list[str], side: str, left: list[Field], right: list[Field]) -> Source:
    def only(name: str, fields: list[Field]) -> Value:
        found = [field.value for field in fields if field.name == name]
        if len(found) != 1 or names.count(name) > 1:
            raise SqlError(f"USING needs exactly one column '{name}' on each side of the join.")
        return found[0]

    conditions, shared = [], []
    for name in names:
        a, b = unify([only(name, left), only(name, right)], "USING")
        conditions.append(compare("=", a, b).sql)
        merged = {"FULL": f"coalesce({a.sql}, {b.sql})", "RIGHT": b.sql}.get(side, a.sql)
        shared.append(Field(name, Value(merged, a.type)))
    return " AND ".join(conditions), shared + [field for field in left + right if field.name not in names]


def _relation(node: exp.Expr, left: list[Field], scope: Scope, aliases: Iterator[str]) -> Source:
    if _is_bracketed_join(node):
        allow_only(node, "this", "alias", "joins")
        sql, fields = _nested_join(node.this, scope, aliases)
        if node.alias:
            outputs = renamed(
                [Output(field.name, field.value.type) for field in fields], node.alias_column_names
            )
            fields = [
                Field(new.name, old.value, (node.alias,)) for new, old in zip(outputs, fields, strict=True)
            ]
        return sql, fields

    relation: tuple[str, ...] = ()
    names = node.alias_column_names
    match node:
        case exp.Table(this=exp.Values()):
            allow_only(node, "this", "alias", "joins")
            query = _bracketed(scope.statement.compile_query(node.this, scope))
        case exp.Table():
            query, relation = _table(node, scope), tuple(part.name for part in node.parts)
        case exp.Subquery() | exp.Values():
            query = _bracketed(scope.statement.compile_query(node, scope))
        case exp.Lateral(this=exp.Subquery()):
            allow_only(node, "this", "alias")
            query = _bracketed(scope.statement.compile_query(node.this, scope.seeing(left)), "LATERAL ")
        case exp.Unnest():
            query = _bracketed(_unnest(node, scope.seeing(left)), "LATERAL ")
            if isinstance(ordinality := node.args.get("offset"), exp.Identifier):
                names = [*names, ordinality.name]
        case _:
            raise RefusedError(spelling(node))
    alias, relation = next(aliases), (node.alias,) if node.alias else relation
    outputs = renamed(query.outputs, names)
    fields = [Field(name, Value(f"{alias}.c{i}", kind), relation) for i, (name, kind) in enumerate(outputs)]
    return f"{query.sql} AS {alias}({', '.join(f'c{i}' for i in range(len(fields)))})", fields


def _is_bracketed_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    if isinstance(inner, exp.Subquery | exp.Values):
        return bool(inner.args.get("joins") or inner.alias) or _is_bracketed_join(inner)
    return isinstance(inner, exp.Table | exp.Unnest)


def _bracketed(query: Query, prefix: str = "") -> Query:
    return query._replace(sql=f"{prefix}({query.sql})")


def _table(node: exp.Table, scope: Scope) -> Query:
    if not all(isinstance(part, exp.Identifier) for part in node.parts) or not isinstance(
        node.this, exp.Identifier
    ):
        raise RefusedError(f"the table function or name {spelling(node.this or node)}")
    # `version` is time travel, which whoever supplies the relation honours or refuses.
    allow_only(node, "this", "db", "catalog", "alias", "joins", "version")
    if not node.db and node.name in scope.tables:
        allow_only(node, "this", "alias", "joins")
        return scope.tables[node.name]
    view, columns = scope.statement.relation_of(node)
    return Query(quote_name(view), [Output(name.lower(), parse_type(kind)) for name, kind in columns])


def _unnest(node: exp.Unnest, scope: Scope) -> Query:
    allow_only(node, "expressions", "alias", "offset", "joins")
    lists: list[str] = []
    outputs: list[Output] = []
    for value in (compile_value(argument, scope) for argument in node.expressions):
        kind = value.type
        if kind.name == "map":
            lists += [f"map_keys({value.sql})", f"map_values({value.sql})"]
            outputs += [Output(None, part) for part in kind.parts]
        elif kind.name != "array":
            raise SqlError(f"UNNEST takes arrays and maps, not {kind}.")
        elif (element := kind.parts[0]).name == "row":
            fields = range(1, len(element.parts) + 1)
            lists += [f"list_transform({value.sql}, lambda r: struct_extract_at(r, {i}))" for i in fields]
            outputs += map(Output, element.labels, element.parts)
        else:
            lists.append(value.sql)
            outputs.append(Output(None, element))
    if node.args.get("offset"):
        lists.append(f"generate_series(1, greatest({', '.join(f'len({sql})' for sql in lists)}))")
        outputs.append(Output(None, BIGINT))
    return Query(f"SELECT {', '.join(f'unnest({sql})' for sql in lists)}", outputs)
