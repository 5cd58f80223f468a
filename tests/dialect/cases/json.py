from tests.dialect.differential import grid

DOCUMENT = (
    r"""'{"b": [1.50, 1e2, -0, 12345678901234567890123, null, 0], "a": {"z": true, "x y": """
    r""""é\n\"😀, 1.0"}, "n": 1e-5, "0": 1e10}'"""
)
DOCUMENTS = (
    rf"""{DOCUMENT};; '[[], {{}}, "nan"]';; '"a"';; 'null';; '{{"a": 1, "a": 2}}';; 'oops';; '';; """
    rf"""'[1,]';; '{{"a": 1';; '[NaN]';; CAST(NULL AS varchar)"""
)
PATHS = (
    """'$';; '$.a';; '$.a.z';; '$.a["x y"]';; '$.b[0]';; '$.b[1]';; '$.b[2]';; '$.b[3]';; """
    """'$.b[4]';; '$.b[5]';; '$.b[9]';; '$.b.0';; '$.n';; '$[0]';; '$.A';; '$.b[*]'"""
)
SCALARS = (
    """JSON '1';; JSON '-2.5';; JSON '1e10';; JSON '"12"';; JSON '"a"';; JSON 'true';; """
    """JSON 'null';; JSON '[1]';; JSON '{}';; CAST(NULL AS json)"""
)
AT_PATH = "json_extract(#0, #1);; json_extract_scalar(#0, #1);; json_size(#0, #1)"

CASES = [
    *grid(AT_PATH, f"{DOCUMENT};; JSON {DOCUMENT}", PATHS),
    *grid(AT_PATH, DOCUMENTS + ";; CAST(NULL AS json)", "'$';; '$.a';; '$[1]'"),
    *grid(
        "json_parse(#0);; json_format(json_parse(#0));; json_array_length(#0);; "
        "json_array_length(json_parse(#0));; is_json_scalar(json_parse(#0))",
        DOCUMENTS,
    ),
    *grid("""json_parse(#0) = JSON '{"a": 1, "b": 2.0}'""", """'{"b":2.00,"a":1}';; '{"a":1,"b":2}'"""),
    *grid(
        [
            f"CAST(#0 AS {name})"
            for name in ("varchar", "integer", "bigint", "double", "real", "decimal(5,0)", "boolean")
        ],
        SCALARS,
    ),
    *grid(
        [
            f"CAST(#0 AS {name})"
            for name in (
                "array(integer)",
                "array(json)",
                "array(varchar)",
                "map(varchar, json)",
                "map(varchar, array(double))",
                "row(a array(integer), b varchar)",
            )
        ],
        """JSON '[1, null, "2", 2.5]';; JSON '[]';; JSON '{"A": [1], "c": null}';; JSON '{}';; """
        """JSON 'null';; JSON '1';; CAST(NULL AS json)""",
    ),
    *grid(
        "CAST(#0 AS json)",
        r"""
        1;; 0.50;; 1.5e0;; 1e10;; nan();; true;; U&'a"é\0001\+01F600/';; DATE '2020-01-01'
        TIMESTAMP '2020-01-01 01:02:03.4';; NULL
        ARRAY[1, NULL];; ARRAY[];; ARRAY[ARRAY['a'], NULL];; map(ARRAY[10, 9], ARRAY['a', NULL]);; map()
        ARRAY[JSON '{"a":1}']
        CAST(ROW(1, NULL) AS row(z integer, a varchar));; CAST(NULL AS row(a integer))
        CAST(NULL AS array(integer))
        """,
    ),
]
