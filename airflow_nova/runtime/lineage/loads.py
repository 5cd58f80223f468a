"""The step that the load of one table takes."""

from collections.abc import Iterable

from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.lineage import OWN_SOURCE, Dataset, Input, Step, Write
from airflow_nova.resources.names import TableName


def load_steps(
    spec: Ingest, source: str, destination: TableName, columns: Iterable[tuple[str, str]], whole: bool
) -> list[Step]:
    """`columns` pairs the source's names with the lake's."""
    if spec.source.files is not None:
        source = f"{spec.source.files}#{source}"
    elif spec.source.schema_name is not None:
        source = f"{spec.source.schema_name}.{source}"
    origin = Input(dataset=Dataset(OWN_SOURCE, source), columns=list(columns), complete=True)
    return [Write(dataset=Dataset.of(destination), whole=whole, inputs=[origin])]
