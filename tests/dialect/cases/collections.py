from tests.dialect.differential import grid

ARRAYS = (
    "ARRAY[3, 1, 3, 2];; ARRAY[NULL, 2, NULL, 1];; CAST(ARRAY[] AS array(integer));; "
    "CAST(NULL AS array(integer))"
)
FLOATS = "ARRAY[nan(), 1, -0e0, nan(), 0e0]"
MAPS = (
    "map(ARRAY['b', 'a'], ARRAY[1, NULL]);; CAST(map() AS map(varchar, integer));; "
    "CAST(NULL AS map(varchar, integer))"
)
INDEXES = "1;; 4;; 5;; 0;; -1;; -5;; NULL"

CASES = [
    *grid(
        "ARRAY[];; ARRAY[NULL];; ARRAY[1, 2.5];; ARRAY[1, 'a'];; "
        "ARRAY[ROW(1, 'a'), ROW(2.5, NULL)];; ROW(1, 'a')[2];; ROW(1)[2];; map()"
    ),
    *grid(
        [
            f"{name}(#0)"
            for name in ["cardinality", "array_distinct", "array_max", "array_min", "array_sort", "reverse"]
        ],
        f"{ARRAYS};; {FLOATS};; ARRAY['b', 'é', 'B']",
    ),
    *grid(
        "array_distinct(#0);; flatten(#0)",
        "ARRAY[ARRAY[1, NULL], NULL, ARRAY[1, NULL], ARRAY[]];; CAST(NULL AS array(array(integer)))",
    ),
    *grid("(#0)[#1];; element_at(#0, #1);; trim_array(#0, #1)", ARRAYS, INDEXES),
    *grid(
        "slice(#0, #1, #2)",
        "ARRAY[1, 2, 3, NULL];; CAST(NULL AS array(integer))",
        INDEXES,
        "0;; 2;; 9;; -1;; NULL",
    ),
    *grid(
        "contains(#0, #1);; array_position(#0, #1);; array_remove(#0, #1);; #0 || #1;; #1 || #0",
        f"{ARRAYS};; {FLOATS}",
        "1;; 9.5;; nan();; CAST(NULL AS integer)",
    ),
    *grid(
        """
        array_union(#0, #1);; array_intersect(#0, #1);; array_except(#0, #1);; arrays_overlap(#0, #1)
        concat(#0, #1, #0)
        zip(#0, #1);; zip_with(#0, #1, (a, b) -> coalesce(a, 0) + b)
        """,
        ARRAYS,
        ARRAYS + ";; ARRAY[2, 3, 7];; ARRAY[9]",
    ),
    *grid("arrays_overlap(#0, #0);; array_except(#0, #0);; array_intersect(#0, #0)", "ARRAY[nan()]"),
    *grid("zip(#0, ARRAY['a'], ARRAY[true, false])", ARRAYS),
    *grid(
        "array_join(#0, ', ');; array_join(#0, '', '?');; array_join(#0, NULL)",
        ARRAYS
        + (
            ";; ARRAY['a', NULL];; ARRAY[0.5];; ARRAY[1.5e0];; ARRAY[true];; "
            "ARRAY[DATE '2020-01-01'];; ARRAY[NULL]"
        ),
    ),
    *grid("repeat(#0, #1)", "'a';; ARRAY[1];; NULL", "2;; 0;; -1;; 100001;; NULL"),
    *grid("sequence(#0, #1)", "1;; NULL", "3;; 1;; -1;; 10001;; NULL"),
    *grid("sequence(#0, #1, #2)", "1;; NULL", "6;; 1;; -4", "2;; -2;; 0;; NULL"),
    *grid("cardinality(sequence(1, 10000))"),
    *grid(
        "sequence(#0, #1, #2)",
        "DATE '2020-01-31';; TIMESTAMP '2020-01-31 12:00:00.000';; CAST(NULL AS date)",
        "DATE '2020-04-30';; DATE '2020-01-20'",
        "INTERVAL '20' DAY;; INTERVAL '-100' HOUR;; INTERVAL '1' MONTH;; INTERVAL '0' DAY",
    ),
    *grid("sequence(DATE '2020-02-28', #0)", "DATE '2020-03-01';; DATE '2020-02-26';; CAST(NULL AS date)"),
    *grid(
        """
        transform(#0, x -> x / 2);; transform(#0, x -> transform(#0, y -> x * 10 + y))
        transform(#0, x -> NULL)
        transform(#0, x -> transform(ARRAY['a'], x -> x || 'b'));; transform(#0, x -> try(6 / (x - 1)))
        filter(#0, x -> x > 1)
        any_match(#0, x -> x > 2);; all_match(#0, x -> x > 0);; none_match(#0, x -> x = 2)
        filter(#0, x -> x)
        reduce(#0, 0, (s, x) -> s + x, s -> s);; reduce(#0, 0, (s, x) -> s + coalesce(x, 0) / 2e0, s -> s * 2)
        reduce(#0, CAST(NULL AS integer), (s, x) -> coalesce(s, x), s -> coalesce(s, -1))
        reduce(#0, ROW(0, 0), (s, x) -> ROW(s[1] + 1, s[2] + x), s -> s[1])
        reduce(#0, CAST(ARRAY[] AS array(integer)), (s, x) -> ARRAY[coalesce(x, 0)] || s, s -> s)
        transform(#0, x -> (SELECT 1))
        """,
        ARRAYS,
    ),
    *grid(
        "map(#0, #1)",
        "ARRAY[1, 2];; ARRAY[1, 1];; ARRAY[1, NULL];; CAST(NULL AS array(integer))",
        "ARRAY['a', NULL];; ARRAY['a'];; CAST(NULL AS array(varchar))",
    ),
    *grid(
        "map_from_entries(#0)",
        "ARRAY[(1, 'a'), (2, NULL)];; ARRAY[(1, 'a'), (1, 'b')];; ARRAY[(1, 'a'), NULL];; "
        "ARRAY[(1, 'a'), (NULL, 'b')];; CAST(NULL AS array(row(integer, integer)))",
    ),
    *grid("(#0)[#1];; element_at(#0, #1)", MAPS, "'b';; 'a';; 'zz';; NULL"),
    *grid(
        """
        cardinality(#0);; map_keys(#0);; map_values(#0);; map_entries(#0)
        map_concat(#0, map(ARRAY['b', 'c'], ARRAY[NULL, 2.5]))
        map_filter(#0, (k, v) -> v > 0);; transform_keys(#0, (k, v) -> upper(k))
        transform_keys(#0, (k, v) -> 1)
        transform_values(#0, (k, v) -> k || CAST(v AS varchar))
        """,
        MAPS,
    ),
]
