from tests.dialect.differential import grid

TEXTS = r"'Ab 12, é_x٣';; '';; U&'ab\000B1\000A';; CAST(NULL AS varchar)"
PATTERNS = r"""
    '\d+';; '\w+';; '\s';; '[^\s,]+?';; '\S\W';; '(?i)[a-bÉ]';; '(?s)1.';; '1.';; '^a|1$';; '\d$';; '\bx'
    '\p{L}{2}'
    '(a)|(\d)';; '(?<n>\d)(?:,)?';; '\u00e9|\x41';; 'x*';; '^.*$';; '[\w\-.]{2,}';; '\A.';; '.\z'
"""

CASES = [
    *grid(
        """
        regexp_like(#0, #1);; regexp_extract(#0, #1);; regexp_extract_all(#0, #1);; regexp_count(#0, #1)
        regexp_replace(#0, #1);; regexp_replace(#0, #1, '<$0>');; regexp_split(#0, #1)
        """,
        TEXTS,
        PATTERNS,
    ),
    *grid(
        "regexp_extract(#0, #1, #2);; regexp_extract_all(#0, #1, #2)",
        "'b ab';; 'x'",
        "'(a)?(b)'",
        "0;; 1;; 2;; 3",
    ),
    *grid(
        "regexp_replace(#0, '(a)?(?<x>b)', #1)",
        "'b ab'",
        r"'$2$1';; '${x}';; '\$1\\';; '\1';; '$10';; '$3';; '$';; '\';; ''",
    ),
    *grid("regexp_replace(#0, #1, '-')", "'ab';; ''", r"'^';; '$';; '^a*';; '^\s*'"),
    *grid(
        "regexp_like(#0, #1)",
        "'aa';; 'Straße'",
        r"'(a)\1';; 'a(?=a)';; 'a*+';; '[[:alpha:]]';; '[a&&b]';; '(?i)STRASSE';; '(?i)s';; "
        r"'a}';; '(';; '[b-a]'",
    ),
]
