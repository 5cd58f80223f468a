from tests.dialect.differential import grid

NUMBER_TYPES = ("tinyint", "integer", "bigint", "real", "double", "decimal(5,2)", "boolean")


def to(*types, cast="CAST"):
    return [f"{cast}(#0 AS {name})" for name in types]


NUMBER_TEXTS = """
    '12';; '+007';; '-1.255';; ' 1';; '1 ';; '';; '1e2';; '.5';; '5.';; '1_0';; '0x10';; '1d';; '999'
    'NaN';; 'nan'
    '-Infinity';; 'inf';; '1e400';; 'TRUE';; 'f';; 'yes';; '0';; '٣';; '5e-3';; CAST(NULL AS varchar)
"""
MOMENT_TEXTS = """
    '2020-02-29';; '2021-02-29';; '2020-1-2';; ' 2020-01-02 ';; '2020/01/02';; '20200102';; '2020'
    '20-01-02';; 'epoch'
    '2020-01-02 03:04';; '2020-01-02 3:4:5';; '2020-01-02T03:04:05';; '2020-01-02 24:00:00'
    '2020-01-02 03';; ''
    '1969-12-31 23:59:59.9995';; '2020-01-02 03:04:05.1234565';; '2020-01-02 03:04:05 +05:30'
    '2020-01-02 03:04:05Z'
    '2020-01-02 03:04:05-08';; '2020-01-02 03:04 Europe/Paris';; '2020-01-02 03:04 Mars/Base'
    '2020-01-02 UTC';; CAST(NULL AS varchar)
"""
MOMENTS = """
    DATE '2020-02-29';; TIMESTAMP '2020-01-02 23:59:59.999999';; TIMESTAMP '1969-12-31 23:59:59.4995'
    TIMESTAMP '0099-01-01'
    TIMESTAMP '2020-01-02 00:30:00.5 +05:30';; TIMESTAMP '2020-10-25 02:30 Europe/Paris'
    CAST(NULL AS timestamp(6))
"""
MOMENT_TYPES = ("date", "timestamp", "timestamp(0)", "timestamp(6)", "timestamp(3) with time zone")

CASES = [
    *grid(
        "CAST(CAST(CAST(#0 AS decimal(38,18)) AS double) AS varchar)", "19.99;; 1.14;; -1.57;; 0.001;; 1.91"
    ),
    *grid(
        to(*NUMBER_TYPES, "varchar", "varchar(3)"),
        """
        0;; -128;; 1000;; 9223372036854775807;; 2.5;; -2.555;; 0.5;; -0.05;; 999.995;; true;; NULL
        2.5e0;; -0.5e0;; 1.005e0;; 1e-7;; 1e19;; 1e300;; -0e0;; nan();; -infinity();; REAL '2.5'
        REAL '1.2345678';; REAL '0.1'
        """,
    ),
    *grid(
        to("varchar"),
        "100e0;; 0.001e0;; 123456789.125e0;; 1e22;; 0.1e0 + 0.2e0;; 1.7976931348623157e308;; REAL '1e10'",
    ),
    *grid(to(*NUMBER_TYPES) + to("bigint", "double", "boolean", cast="TRY_CAST"), NUMBER_TEXTS),
    *grid(to("date", "timestamp", cast="TRY_CAST"), MOMENT_TEXTS),
    *grid(
        to("integer", "date", "timestamp(0) with time zone", cast="TRY_CAST"),
        "'1';; '1.5';; '2020-01-02';; NULL",
    ),
    *grid(
        to("varchar(2)", "varchar(9)", "varbinary"), "'aé😀';; CAST('abc' AS varchar);; CAST(NULL AS varchar)"
    ),
    *grid(
        [*to(*MOMENT_TYPES), "date(#0)", "CAST(CAST(#0 AS timestamp with time zone) AS date)"], MOMENT_TEXTS
    ),
    *grid([*to(*MOMENT_TYPES, "time(0)", "time(6)", "varchar", "varchar(10)"), "date(#0)"], MOMENTS),
    *grid(
        to("time", "time(0)"),
        "'03:04';; '3:04:05.9996';; '23:59:59.9999';; '24:00';; '03';; ' 03:04 ';; TIME '23:59:59.9996'",
    ),
    *grid(
        to("varchar"),
        "TIME '01:02';; TIME '01:02:03.450';; DATE '9999-12-31' + INTERVAL '1' DAY;; "
        "TIMESTAMP '9999-12-31 00:00' + INTERVAL '1' DAY",
    ),
    *grid(
        "CAST(CAST(#0 AS uuid) AS varchar);; CAST(#0 AS uuid)",
        "'12151FD2-7586-11e9-8f9e-2a86e4085a59';; '12151fd2758611e98f9e2a86e4085a59';; 'x';; NULL",
    ),
    *grid(
        to("array(varchar)", "array(integer)"),
        "ARRAY[2.5e0, NULL];; ARRAY[];; ARRAY['1.5'];; CAST(NULL AS array(double))",
    ),
    *grid(to("array(array(varchar))"), "ARRAY[ARRAY[2.5e0], NULL]"),
    *grid(
        to("map(varchar, integer)", "map(integer, double)"),
        "map(ARRAY[1.1, 1.2], ARRAY[2.5e0, NULL]);; map();; CAST(NULL AS map(integer, integer))",
    ),
    *grid(
        [
            *to('row(b varchar, "A b" integer)', "row(double, bigint)"),
            "CAST(CAST(#0 AS row(a bigint, b double)) AS row(b integer, a real)).a",
        ],
        "ROW(1, 2.5e0);; ROW(NULL, NULL);; CAST(NULL AS row(integer, integer))",
    ),
    *grid(
        "CAST(1 AS text);; CAST(1 AS int8);; CAST(1 AS float);; CAST(1.5 AS decimal);; "
        "CAST(1 AS double precision);; CAST(1 AS int);; BIGINT '1';; VARCHAR 'a'"
    ),
]
