"""The public client, with short ways to make what most tests need."""

from contextlib import contextmanager

import pytest
from filament import Filament
from filament.core.api_error import ApiError

from tests.support.bundles import unique

SOURCE, SINK = "CONNECTOR_KIND_SOURCE", "CONNECTOR_KIND_SINK"


class Rpc(Filament):
    def source(self, connector="sample", name=None, refs=None, **config):
        return self._create(SOURCE, connector, name, refs, config)

    def sink(self, connector="stdout", name=None, refs=None, **config):
        return self._create(SINK, connector, name, refs, config)

    def _create(self, kind, connector, name, refs, config):
        return self.connection.create(
            kind=kind, name=name or unique("c"), connector=connector, config=config, secret_refs=refs
        ).connection

    def edit(self, connection, **changes):
        return self.connection.update(connection=connection.model_copy(update=changes)).connection

    def new_pipeline(self, graph=None, name=None, **fields):
        pipeline = self.pipeline.create(name=name or unique("p"), **fields).pipeline
        if graph:
            self.save(pipeline, graph)
        return pipeline

    def save(self, pipeline, graph):
        return self.pipeline.version.create(pipeline_id=pipeline.id, graph=graph).version

    def sample_graph(self, *edges, **configs):
        return graph(self.source(), self.sink(), *edges, **configs)


def node(name, connection, **config):
    return {"id": name, "kind": connection.kind, "connection_id": connection.id, "config": config}


def edge(resource=None, read=None, write=None, **fields):
    modes = {
        "read_mode": read and f"READ_MODE_{read.upper()}",
        "write_mode": write and f"WRITE_MODE_{write.upper()}",
    }
    return {"from_node": "in", "to_node": "out", "resource": resource, **modes, **fields}


def graph(source, sink, *edges, reading=None, writing=None):
    """One route, from the node `in` to the node `out`."""
    nodes = [node("in", source, **reading or {}), node("out", sink, **writing or {})]
    return {"nodes": nodes, "edges": list(edges) or [edge()]}


def login(database):
    """The config of a connection to a test's Postgres or MySQL."""
    config, secret = database.connection.config, database.connection.secret
    address = {"host": config["host"], "port": float(config["port"]), "database_name": config["database"]}
    return address | {"username": secret["user"], "password": secret["password"]}


@contextmanager
def refused(code, saying=""):
    with pytest.raises(ApiError) as raised:
        yield
    assert raised.value.body["code"] == code, raised.value.body
    assert saying in raised.value.body["message"]
