from tests.dialect.differential import grid

INTEGERS = (
    "7;; -2;; 0;; 2147483647;; -2147483648;; 9223372036854775807;; TINYINT '100';; CAST(NULL AS integer)"
)
DECIMALS = (
    "2.5;; -0.125;; 0.00;; 9999999999999.99;; CAST(1234.5678 AS decimal(38,18));; CAST(NULL AS decimal(5,2))"
)
DOUBLES = "2.5e0;; -0.5e0;; 0e0;; 1e300;; nan();; -infinity();; CAST(NULL AS double)"
OPERATORS = "#0 + #1;; #0 - #1;; #0 * #1;; #0 / #1;; #0 % #1"

CASES = [
    *grid(
        OPERATORS, "7;; -2147483648;; 9223372036854775807;; TINYINT '100'", "2;; -1;; 0;; TINYINT '3';; NULL"
    ),
    *grid(OPERATORS, DECIMALS, DECIMALS + ";; 3"),
    *grid(OPERATORS, "7.5e0;; REAL '1.5';; nan();; 7;; 0.1", "-2e0;; 0e0;; REAL '0.25';; CAST(NULL AS real)"),
    *grid("mod(#0, #1)", "-7;; 7.5;; REAL '7.5';; 7.5e0;; NULL", "2;; 0"),
    *grid(
        "#0 / #1",
        "1;; -1;; 5;; DECIMAL '99999999999999999999999999999999999999'",
        "2.0;; -20.;; 3.000;; 0.0000000007",
    ),
    *grid("#0 / #1", "TINYINT '-128';; SMALLINT '-32768';; -9223372036854775808", "TINYINT '-1'"),
    *grid(
        "#0 * #1",
        "DECIMAL '99999999999999999999';; CAST(0.5 AS decimal(38,20))",
        "DECIMAL '9999999999999999999';; CAST(0.5 AS decimal(38,20))",
    ),
    *grid(
        "#0 + #1;; #0 - #1",
        "DECIMAL '99999999999999999999999999999999999999';; 999999999999999999.",
        "1.;; -0.1",
    ),
    *grid(
        "-(#0);; abs(#0);; sign(#0);; ceil(#0);; floor(#0);; round(#0);; truncate(#0)",
        f"{INTEGERS};; {DECIMALS};; {DOUBLES};; REAL '-2.5';; 9.99;; 0.49999999999999994e0",
    ),
    *grid("ceiling(#0)", "1;; -1.5;; 1.5e0;; CAST(NULL AS double)"),
    *grid(
        "round(#0, #1)",
        "1255;; -15;; TINYINT '125';; 99.995;; -2.345;; 2.675e0;; -1250e0;; REAL '1.255';; "
        "1e308;; nan();; CAST(NULL AS double)",
        "2;; 0;; -1;; -5;; 10",
    ),
    *grid("round(#0, NULL)", "1;; 1e0"),
    *grid("truncate(#0, #1)", "99.995;; -12.345;; CAST(NULL AS decimal(3,1))", "2;; 0;; -1;; -5;; 10"),
    *grid(
        [
            f"{name}(#0)"
            for name in [
                "acos",
                "asin",
                "atan",
                "cbrt",
                "cos",
                "cosh",
                "degrees",
                "exp",
                "ln",
                "log10",
                "log2",
                "radians",
                "sin",
                "sinh",
                "sqrt",
                "tan",
                "tanh",
                "is_finite",
                "is_infinite",
                "is_nan",
            ]
        ],
        DOUBLES + ";; 1",
    ),
    *grid(
        "pow(#0, #1);; log(#0, #1);; atan2(#0, #1)",
        "2;; -8;; 0;; 1;; NULL",
        "0.5;; -1;; 0;; nan();; infinity();; NULL",
    ),
    *grid("power(#0, #1)", "2;; NULL", "10"),
    *grid("e();; pi();; infinity();; nan();; rand() < 1;; random() >= 0;; random() = random()"),
    *grid("random(#0);; rand(#0)", "1;; TINYINT '1';; 0;; CAST(NULL AS bigint)"),
    *grid("to_base(#0, #1)", "255;; -255;; 0;; NULL", "2;; 36;; 1;; NULL"),
    *grid("width_bucket(#0, #1, #2, #3)", "-1;; 0;; 3.3;; 10;; nan();; NULL", "0;; 10", "0;; 10", "4;; 0"),
    *grid(
        "bitwise_and(#0, #1);; bitwise_or(#0, #1);; bitwise_xor(#0, #1)",
        "12;; -9223372036854775808;; NULL",
        "-3",
    ),
    *grid("bitwise_not(#0)", "0;; TINYINT '-1';; NULL"),
    *grid("greatest(#0, #1);; least(#0, #1, #1)", "1;; 2.55;; nan();; NULL", "2;; -infinity();; nan()"),
    *grid("greatest(#0, #1);; least(#0, #1)", "'a';; 'Bé'", "'é';; ''"),
    *grid(
        "0x1F;; 1_000;; .5;; 1.;; 00.10;; -0.0;; 1e400;; 12345678901234567890;; "
        "DECIMAL '-012.50';; +1;; - -1;; 2 + 3 * 4 % 5"
    ),
]
