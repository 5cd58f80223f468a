"""One SELECT, clause by clause."""

from dataclasses import replace

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.calls import ordering
from airflow_nova.providers.dialect.comparisons import group_key, sort_key
from airflow_nova.providers.dialect.expressions import compile_condition, compile_value, located, name_parts
from airflow_nova.providers.dialect.refusals import RefusedError, allow_only, spelling
from airflow_nova.providers.dialect.relations import compile_from
from airflow_nova.providers.dialect.scope import Field, Grouping, Output, Query, Scope
from airflow_nova.providers.dialect.values import Value

MODIFIERS = ("with_", "order", "limit", "offset")

Item = exp.Expr | Value
"""What a result column is made from: an expression, or a column that `*` stands for."""


def compile_select(node: exp.Select, scope: Scope) -> Query:
    allow_only(
        node, "expressions", "from_", "joins", "where", "group", "having", "windows", "distinct", *MODIFIERS
    )
    source, fields = "", list[Field]()
    if from_clause := node.args.get("from_"):
        relations, fields = compile_from(from_clause.this, node.args.get("joins") or [], scope)
        source = f" FROM {relations}"
    scope = scope.seeing(fields)
    if where := node.args.get("where"):
        source += f" WHERE {compile_condition(where.this, scope, 'WHERE')}"

    items = [item for selected in node.expressions for item in _expand(selected, scope)]
    if not items:
        raise SqlError("SELECT needs at least one column.")
    grouping = Grouping(scope.depth)
    grouped = replace(scope, grouping=grouping)
    group_by = _group_clause(node.args.get("group"), [item for _, item in items], scope, grouping)
    having = node.args.get("having")
    condition = f" WHERE {compile_condition(having.this, grouped, 'HAVING')}" if having else ""

    windowed = replace(grouped, windows={window.name: window for window in node.args.get("windows") or []})
    outputs = [Field(name, _compile_item(item, windowed)) for name, item in items]
    distinct = node.args.get("distinct")
    if distinct:
        allow_only(distinct)
        for output in outputs:
            group_key(output.value)
    order = order_clause(node, outputs, windowed)

    if grouping.columns or group_by or having:
        if grouping.loose:
            column = grouping.loose[0]
            raise located(
                SqlError(f"'{spelling(column)}' must be in GROUP BY or inside an aggregate."), column
            )
        computed = ", ".join(f"{sql} AS {name}" for sql, name in grouping.columns.items()) or "count(*)"
        source = f" FROM (SELECT {computed}{source}{group_by}) AS g{scope.depth}{condition}"
    selected = ", ".join(f"{output.value.sql} AS c{i}" for i, output in enumerate(outputs))
    return Query(
        f"SELECT {'DISTINCT ' if distinct else ''}{selected}{source}{order}{limit_clause(node)}",
        [Output(output.name, output.value.type) for output in outputs],
    )


def _expand(node: exp.Expr, scope: Scope) -> list[tuple[str | None, Item]]:
    """The result columns that one item of the SELECT list stands for, with their names."""
    if isinstance(node, exp.Alias):
        return [(node.alias, node.this)]
    if isinstance(node, exp.Star):
        allow_only(node)
        if not scope.fields:
            raise SqlError("SELECT * needs a FROM clause.")
        return [(field.name, field.value) for field in scope.fields]
    if not isinstance(node, exp.Column | exp.Dot) or not node.is_star:
        named = node.unnest() if isinstance(node, exp.Paren) else node
        return [(named.name if isinstance(named, exp.Column | exp.Dot) else None, node)]
    allow_only(node.this if isinstance(node, exp.Column) else node.expression)
    if isinstance(node, exp.Column):
        qualifier = name_parts(node)[:-1]
        if fields := [field for field in scope.fields if field.belongs_to(qualifier)]:
            return [(field.name, field.value) for field in fields]
        if len(qualifier) == 1:
            raise located(
                SqlError(
                    f"No table is named '{qualifier[0]}'; for the fields of a row, put its "
                    "table's name first."
                ),
                node,
            )
    whole = node.this if isinstance(node, exp.Dot) else exp.column(*reversed(qualifier))
    if isinstance(whole, exp.Paren):
        raise RefusedError(spelling(node))
    kind = compile_value(whole, replace(scope, grouping=Grouping(scope.depth))).type
    if kind.name != "row":
        raise SqlError(f"{spelling(node)} needs a table or a row, and found {kind}.")
    return [
        (label, exp.Bracket(this=whole.copy(), expressions=[exp.Literal.number(i + 1)]))
        for i, label in enumerate(kind.labels)
    ]


def _compile_item(item: Item, scope: Scope) -> Value:
    return scope.use(item, exp.Star()) if isinstance(item, Value) else compile_value(item, scope)


def _position(node: exp.Expr, columns: int, clause: str) -> int | None:
    node = node.unnest() if isinstance(node, exp.Paren) else node
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= columns:
        raise located(SqlError(f"{clause} {node.name} is not one of the {columns} selected columns."), node)
    return int(node.name) - 1


def _group_clause(node: exp.Group | None, selected: list[Item], scope: Scope, grouping: Grouping) -> str:
    if node is None:
        return ""
    allow_only(node, "expressions")
    if not node.expressions:
        raise SqlError("GROUP BY needs at least one key.")
    if node.args.get("all") is False:
        raise RefusedError("GROUP BY DISTINCT")
    keys: dict[str, Item] = {}

    def key(item: Item) -> str:
        sql = group_key(_compile_item(item, scope)).sql
        keys[sql] = item
        return grouping.add(sql)

    def key_set(part: exp.Expr) -> str:
        columns = part.expressions if isinstance(part, exp.Tuple) else [part.unnest()]
        if not all(isinstance(column, exp.Column | exp.Dot) for column in columns):
            raise SqlError("ROLLUP, CUBE and GROUPING SETS take only columns; compute the key in a subquery.")
        return f"({', '.join(map(key, columns))})"

    def element(part: exp.Expr) -> str:
        if isinstance(part, exp.Rollup | exp.Cube | exp.GroupingSets):
            keyword = "GROUPING SETS" if isinstance(part, exp.GroupingSets) else part.key.upper()
            return f"{keyword} ({', '.join(map(key_set, part.expressions))})"
        if isinstance(part, exp.Tuple):
            return ", ".join(map(element, part.expressions)) or "()"
        position = _position(part, len(selected), "GROUP BY")
        return key(part if position is None else selected[position])

    clause = ", ".join(map(element, node.expressions))
    # One key may hold another, as `a + b` holds `a`. The shorter is replaced first, as in the SELECT list.
    for sql in sorted(keys, key=len):
        grouping.keys.setdefault(
            _compile_item(keys[sql], replace(scope, grouping=grouping)).sql, grouping.add(sql)
        )
    grouping.loose.clear()
    return f" GROUP BY {clause}"


def order_clause(node: exp.Expr, outputs: list[Field], scope: Scope) -> str:
    if not (order := node.args.get("order")):
        return ""
    allow_only(order, "expressions")
    scope = replace(scope, outputs=tuple(outputs))
    selected = [output.value.sql for output in outputs]
    keys = []
    for item in order.expressions:
        position = _position(item.this, len(outputs), "ORDER BY")
        value = compile_value(item.this, scope) if position is None else outputs[position].value
        if isinstance(node, exp.Select) and node.args.get("distinct") and value.sql not in selected:
            raise SqlError(f"With SELECT DISTINCT, ORDER BY {spelling(item.this)} must be a selected column.")
        key = sort_key(value, "ORDER BY")
        if key in selected:
            key = str(1 + (selected.index(key) if position is None else position))
        elif value.constant is not None:
            continue
        keys.append(f"{key} {ordering(item)}")
    return f" ORDER BY {', '.join(keys)}" if keys else ""


def limit_clause(node: exp.Expr) -> str:
    limit, offset = node.args.get("limit"), node.args.get("offset")
    count = None
    if isinstance(limit, exp.Fetch):
        allow_only(limit, "direction", "count", "limit_options")
        if (options := limit.args.get("limit_options")) and (
            options.args["percent"] or options.args["with_ties"]
        ):
            raise RefusedError(spelling(limit).strip())
        count = limit.args.get("count") or exp.Literal.number(1)
    elif limit:
        allow_only(limit, "expression")
        count = None if limit.expression.name.upper() == "ALL" else limit.expression
    clause = f" LIMIT {_count(count)}" if count else ""
    if offset:
        allow_only(offset, "expression")
        clause += f" OFFSET {_count(offset.expression)}"
        if count and count.meta.get("start", float("inf")) < offset.expression.meta.get("start", 0):
            raise located(SqlError("In Trino's SQL, OFFSET comes before LIMIT."), offset)
    return clause


def _count(node: exp.Expr) -> int:
    if not (isinstance(node, exp.Literal) and node.is_int):
        raise located(SqlError(f"LIMIT and OFFSET take a whole number, not {spelling(node)}."), node)
    return int(node.name)
