from tests.dialect.differential import grid

TEXTS = "'abcde';; '';; 'é😀 ß';; CAST(NULL AS varchar)"
BYTES = "x'';; x'00ff3e41';; to_utf8('é');; CAST(NULL AS varbinary)"
EVERY_CHARACTER = "array_join(transform(sequence(#0, #0 + 1999), n -> chr(n)), '')"

CASES = [
    *grid(
        [
            f"{name}(#0)"
            for name in ["length", "lower", "upper", "reverse", "normalize", "to_utf8", "url_encode"]
        ],
        TEXTS + r";; U&'e\0301İΣǆẞ';; 'a+b *~-_./''';; U&'a\0000b'",
    ),
    *grid(f"upper({EVERY_CHARACTER});; lower({EVERY_CHARACTER})", "1;; 2001;; 7000"),
    *grid(
        "trim(#0);; ltrim(#0);; rtrim(#0)",
        TEXTS + r";; ' a ';; U&'\0009\2003\001Ca\000A\3000';; U&'\00A0a\0085'",
    ),
    *grid(
        "trim(#0, #1);; ltrim(#0, #1);; rtrim(#0, #1);; trim(LEADING #1 FROM #0);; "
        "trim(trailing #1 FROM #0);; trim(#1 FROM #0)",
        "'abéab';; NULL",
        "'ba';; '';; NULL",
    ),
    *grid("trim(BOTH FROM #0);; trim(LEADING FROM #0)", "' a '"),
    *grid(
        "substr(#0, #1);; substring(#0 FROM #1)",
        TEXTS,
        "1;; 0;; 3;; 6;; -2;; -5;; -6;; 9223372036854775807;; NULL",
    ),
    *grid(
        "substr(#0, #1, #2)",
        "'aé😀de';; CAST(NULL AS varchar)",
        "2;; 0;; 9;; -2;; -6;; NULL",
        "2;; 0;; -1;; 99;; NULL",
    ),
    *grid("substring(#0, 2, 2);; substring(#0 FROM 2 FOR 1)", TEXTS),
    *grid(
        "#0 || #1;; concat(#0, #1, 'z');; strpos(#0, #1);; position(#1 IN #0);; "
        "starts_with(#0, #1);; replace(#0, #1)"
        ";; split(#0, #1);; concat_ws(#1, #0, NULL, 'z')",
        "'aébéé';; '';; CAST(NULL AS varchar)",
        "'é';; 'a';; '';; CAST(NULL AS varchar)",
    ),
    *grid(
        "'a' LIKE 'a' ESCAPE 'xy';; concat('a');; 'a' || 1;; "
        "concat_ws(',', CAST(NULL AS varchar));; length(1)"
    ),
    *grid(
        "concat_ws(#0, #1)",
        "'-';; CAST(NULL AS varchar)",
        "ARRAY['a', NULL, ''];; CAST(ARRAY[] AS array(varchar));; CAST(NULL AS array(varchar))",
    ),
    *grid(
        "replace(#0, #1, #2);; translate(#0, #1, #2)",
        "'aéaa';; '';; NULL",
        "'aa';; 'éa';; '';; NULL",
        "'😀x';; '';; NULL",
    ),
    *grid(
        "split(#0, #1, #2);; split_part(#0, #1, #2)",
        "'a,é,,c';; '';; NULL",
        "',';; '';; NULL",
        "1;; 2;; 3;; 9;; 0;; NULL",
    ),
    *grid(
        "lpad(#0, #1, #2);; rpad(#0, #1, #2)",
        "'aéc';; CAST(NULL AS varchar)",
        "0;; 2;; 8;; -1;; NULL",
        "'x😀';; '';; NULL",
    ),
    *grid(
        "#0 LIKE #1;; #0 NOT LIKE #1",
        r"'aé';; 'a\b';; U&'a\000A';; '';; NULL",
        r"'a_';; 'A%';; 'a\b';; '%';; NULL",
    ),
    *grid(r"#0 LIKE #1 ESCAPE '\'", r"'a%';; 'ab';; 'a\'", r"'a\%';; 'a\\';; 'a\b';; 'a\';; 'a_'"),
    *grid("chr(#0)", "65;; 0;; 128512;; -1;; 1114112;; NULL"),
    *grid("codepoint(#0)", "'a';; '😀';; '';; 'ab';; NULL"),
    *grid(
        "levenshtein_distance(#0, #1);; hamming_distance(#0, #1)",
        "'kitten';; '';; 'é';; NULL",
        "'sitteN';; '';; 'e'",
    ),
    *grid("url_decode(#0)", "'a+b%20%C3%A9%2B';; 'é';; '%';; '%FF';; NULL"),
    *grid("length(CAST(uuid() AS varchar));; uuid() = uuid()"),
    *grid(
        "format('%s|%5s|%-5s|100%%', #0, #0, #0)",
        "'é😀';; -12;; true;; DATE '2020-01-02';; CAST(NULL AS varchar)",
    ),
    *grid("format('%d|%05d|%,d|%4d', #0, #0, #0, #0)", "0;; -12;; -123456;; 1234567;; CAST(NULL AS integer)"),
    *grid(
        "format('%f|%.2f|%,.1f|%08.0f', #0, #0, #0, #0)",
        "1.005e0;; -0.001e0;; 1234567.125;; -0.001;; 2.5e0;; CAST(NULL AS double)",
    ),
    *grid("format('%s %s', 1);; format('a', 1)"),
    *grid(
        [
            f"{name}(#0)"
            for name in [
                "length",
                "to_hex",
                "to_base64",
                "to_base64url",
                "md5",
                "sha1",
                "sha256",
                "from_utf8",
            ]
        ]
        + ["#0 || x'01'"],
        BYTES,
    ),
    *grid(
        "from_hex(#0);; from_base64(#0)",
        "'';; 'aB01';; 'abc';; 'YQ';; 'YQ==';; 'YQ=';; 'Y';; 'Y Q';; 'YR==';; CAST(NULL AS varchar)",
    ),
]
