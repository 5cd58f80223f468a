from tests.support.bundles import unique, write_bundle


def test_upkeep_as_a_task_and_on_request(server, tmp_path):
    name = unique("tidy")
    writes = [
        {
            "name": f"w{n}",
            "sql": f"SELECT {n} AS n",
            "into": {"table": f"warehouse.{name}.t", "write": "append"},
        }
        for n in range(2)
    ]
    server.deploy(
        write_bundle(
            tmp_path,
            [{"name": name, "tasks": [{"name": "tidy", "optimize": [f"warehouse.{name}.*"]}, *writes]}],
        )
    )
    run_id = server.trigger(name)
    assert server.finished(name, run_id) == "success"
    assert server.results(name, run_id)["tasks"]["tidy"]["upkeep"][0]["filesCompacted"] == 2

    command = ("table", "optimize", f"warehouse.{name}.t")
    assert "0 files compacted" in server.nova(*command, **server.user(server.group()).environment).stdout
    assert (
        "needs `manage`"
        in server.nova(*command, code=1, **server.user(server.group("create")).environment).stderr
    )
