"""Loads a paged JSON API into Iceberg with Nova and with plain dlt, and checks what arrived."""

import argparse
import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from hashlib import md5
from pathlib import Path

from benchmarks import contents
from benchmarks.loads import report
from benchmarks.measure import CACHE, measure
from benchmarks.tools import nova_load
from tests.support.sites import ALLOWED_HOST, Reply, running_site

PAGE_RECORDS = 1000
START = datetime(2024, 1, 1, tzinfo=UTC)
ROW_HASH = (
    "left(md5(concat_ws('|', id, customer, state, round(amount * 100)::bigint, is_paid::int, "
    "epoch(updated_at)::bigint, coalesce(note, '~'))), 15)"
)
DLT = """
import sys, dlt
from dlt.sources.rest_api import rest_api_source
paginator = {"type": "json_link", "next_url_path": "next"}
orders = {"name": "orders", "endpoint": {"path": "orders", "data_selector": "data", "paginator": paginator}}
source = rest_api_source({"client": {"base_url": sys.argv[1]}, "resources": [orders]})
pipeline = dlt.pipeline("bench", pipelines_dir="state", destination=dlt.destinations.filesystem(sys.argv[2]))
pipeline.run(source, write_disposition="replace", table_format="iceberg", loader_file_format="parquet")
"""


def order(number):
    return {
        "id": number,
        "customer": f"Customer {number * 7919 % 100_003}",
        "state": ("new", "paid", "shipped", "returned")[number % 4],
        "amount": number * 37 % 100_000 / 100,
        "is_paid": number % 3 == 0,
        "updated_at": f"{START + timedelta(seconds=number):%FT%TZ}",
        "note": f'Ring "twice" at café {number % 97}' if number % 5 == 0 else None,
    }


def pages_and_expected(count):
    """The pages are made beforehand, so that serving them costs next to nothing."""
    pages, checksum = [], 0
    for start in range(0, count, PAGE_RECORDS):
        records = [order(number) for number in range(start, min(start + PAGE_RECORDS, count))]
        link = f"orders?page={len(pages) + 1}" if start + PAGE_RECORDS < count else None
        pages.append(json.dumps({"data": records, "next": link, "total": count}).encode())
        checksum += sum(map(row_hash, records))
    return pages, (count, checksum)


def row_hash(record):
    plain = record | {
        "amount": round(record["amount"] * 100),
        "is_paid": int(record["is_paid"]),
        "updated_at": int(START.timestamp()) + record["id"],
        "note": record["note"] or "~",
    }
    return int(md5("|".join(map(str, plain.values())).encode()).hexdigest()[:15], 16)


def nova(url, folder):
    paging = {"type": "next_url", "next_path": "next"}
    config = {"resources": [{"name": "orders", "path": "orders"}], "pagination": paging}
    command, environment = nova_load(f"rest-api://?baseUrl={url}", {"from": {"config": config}}, folder)
    return command, environment | {"AIRFLOW__NOVA__EGRESS_ALLOW": ALLOWED_HOST}


def dlt(url, folder):
    environment = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(folder / "home")}
    return [sys.executable, "-c", DLT, url, folder / "lake"], environment


TOOLS = {"nova": nova, "dlt": dlt}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.apis", description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    options = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    pages, expected = pages_and_expected(options.records)
    results = {tool: [] for tool in options.tools}
    with running_site() as site:
        kind = {"Content-Type": "application/json"}
        site.routes["/orders"] = lambda request: Reply(pages[int(request.query.get("page", 0))], headers=kind)
        for round_number in range(options.rounds):
            for tool, runs in results.items():
                with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
                    folder = Path(temporary)
                    runs.append(measure(*TOOLS[tool](site.url, folder), folder))
                    if round_number == 0 and contents.in_iceberg(folder, "orders", ROW_HASH) != expected:
                        raise SystemExit(f"what {tool} loaded differs from what the API gave")
    report(f"{options.records:,} records, contents checked, median of {options.rounds}", results)


if __name__ == "__main__":
    main()
