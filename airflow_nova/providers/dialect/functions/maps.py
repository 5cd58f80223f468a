"""Functions on maps."""

from airflow_nova.providers.dialect.functions.signatures import Table
from airflow_nova.providers.dialect.values import failing, unless_null

FUNCTIONS: Table = {
    "map() -> map(unknown, unknown)": "map([], [])",
    "map(array(E), array(V)) -> map(E, V)": "map($0, $1)",
    "map_from_entries(array(row(E, V))) -> map(E, V)": failing(
        "map_from_entries($0)", "list_count($0) < len($0)", "An entry of a map cannot be NULL."
    ),
    "[](map(E, V), E) -> V": failing(
        "map_extract_value($0, $1)",
        "NOT map_contains($0, $1)",
        "The map has no key '{}'; element_at gives NULL instead.",
        "$1",
    ),
    "element_at(map(E, V), E) -> V": "map_extract_value($0, $1)",
    "cardinality(map(K, V)) -> bigint": "cardinality($0)",
    "map_keys(map(K, V)) -> array(K)": "map_keys($0)",
    "map_values(map(K, V)) -> array(V)": "map_values($0)",
    "map_entries(map(K, V)) -> array(row(K, V))": (
        "list_transform(map_entries($0), lambda @e: struct_pack(field0 := @e.key, field1 := @e.value))"
    ),
    "map_concat(map(E, V), map(E, V)...) -> map(E, V)": lambda *maps: unless_null(
        f"map_concat({', '.join(f'${i}' for i in range(len(maps)))})", *range(len(maps))
    ),
    "map_filter(map(K, V), function(K, V, boolean)) -> map(K, V)": (
        "map_from_entries(list_filter(map_entries($0), lambda @e: invoke($1, @e.key, @e.value)))"
    ),
    "transform_keys(map(K, V), function(K, V, E)) -> map(E, V)": (
        "map(list_transform(map_entries($0), lambda @e: invoke($1, @e.key, @e.value)), map_values($0))"
    ),
    "transform_values(map(K, V), function(K, V, R)) -> map(K, R)": (
        "map(map_keys($0), list_transform(map_entries($0), lambda @e: invoke($1, @e.key, @e.value)))"
    ),
}
