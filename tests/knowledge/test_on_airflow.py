from tests.support.bundles import unique, write_bundle


def test_a_bundles_documents_are_deployed_indexed_and_searched(server, tmp_path):
    name = unique("kb")
    project = {
        "kind": "Project",
        "name": name,
        "sources": {"a": {"from": {"files": "docs/**"}, "knowledge": {}}},
    }
    documents = {
        "docs/tea.md": "Steep the leaves for three minutes.",
        "docs/car/tyres.txt": "Check the air pressure.",
    }
    server.deploy(write_bundle(tmp_path, [project], documents))
    assert server.finished(f"project-{name}", server.trigger(f"project-{name}")) == "success"
    question = {"question": "How do I brew a hot drink?"}
    found = server.client.call("governance_search_knowledge", {"project": name, "name": "a"}, body=question)
    assert [passage["path"] for passage in found["passages"]] == ["docs/tea.md", "docs/car/tyres.txt"]
