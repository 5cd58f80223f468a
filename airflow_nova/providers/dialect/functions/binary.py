"""Functions on varbinary: encodings and digests."""

from airflow_nova.providers.dialect.functions.signatures import Table
from airflow_nova.providers.dialect.values import failing, refusing

_BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?"

FUNCTIONS: Table = {
    "concat(varbinary, varbinary...) -> varbinary": lambda *parts: " || ".join(
        f"${i}" for i in range(len(parts))
    ),
    "length(varbinary) -> bigint": "octet_length($0)",
    "to_utf8(varchar) -> varbinary": "encode($0)",
    "from_utf8(varbinary) -> varchar": refusing(
        "decode($0)", "$0 IS NOT NULL AND TRY(decode($0)) IS NULL", "from_utf8 on bytes that are not UTF-8"
    ),
    "to_hex(varbinary) -> varchar": "hex($0)",
    "from_hex(varchar) -> varbinary": failing(
        "unhex($0)",
        "NOT regexp_full_match($0, '([[:xdigit:]]{2})*')",
        "'{}' is not pairs of hexadecimal digits.",
        "$0",
    ),
    "to_base64(varbinary) -> varchar": "to_base64($0)",
    "from_base64(varchar) -> varbinary": failing(
        "from_base64($0 || repeat('=', (4 - length($0) % 4) % 4))",
        f"NOT regexp_full_match($0, '{_BASE64}')",
        "'{}' is not Base64.",
        "$0",
    ),
    "to_base64url(varbinary) -> varchar": "translate(to_base64($0), '+/', '-_')",
    **{f"{name}(varbinary) -> varbinary": f"unhex({name}($0))" for name in ("md5", "sha1", "sha256")},
}
