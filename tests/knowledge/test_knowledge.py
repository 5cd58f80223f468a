import io

import boto3
import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from airflow_nova.errors import NotConfiguredError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.embeddings import Embedder, embedder
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.recipe import Recipe
from airflow_nova.runtime.recipe import inspection
from airflow_nova.settings import Settings
from tests.knowledge.support import SALES, run_ok
from tests.projects.support import in_process
from tests.recipes.running import Port, rows, run, write_files
from tests.support.s3 import bucket_connection, new_bucket, running_s3

SOURCE = {"from": {"files": "**"}, "knowledge": {}}
RECIPE = {"sources": {"a": SOURCE}}
SEARCH = "POST /governance/projects/p/sources/a/search"


def pdf(text):
    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, content = PdfWriter(), io.BytesIO()
    page, stream = writer.add_blank_page(600, 200), ContentStream(None, writer)
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = entries(Font=entries(F1=font))
    stream.set_data(f"BT /F1 9 Tf 10 100 Td ({text}) Tj ET".encode())
    page.replace_contents(stream)
    writer.write(content)
    return content.getvalue()


DOCUMENTS = {
    "hr/leave.md": "# Leave\n\nEmployees accrue twenty-eight days of paid vacation each calendar year.",
    "hr/pay.txt": "\ufeffWages are transferred to your bank account on the last working day of the month.",
    "it/login.html": "<title>Accounts</title><script>x()</script>"
    "<p>A forgotten <b>password</b> is reset by the helpdesk.",
    "it/printer.pdf": pdf("When sheets are jammed, open the rear tray and pull the paper out gently."),
    "site/fire.txt": "Upon hearing the alarm, evacuate by the stairs and gather in the car park.",
    "site/canteen.txt": "The cafeteria serves hot vegetarian meals between noon and two.",
    "site/dogs.txt": "Pets are not permitted on the premises, except for assistance animals.",
    "sales/refunds.txt": "Customers may return faulty goods within thirty days for a full reimbursement.",
    "site/logo.png": b"\x89PNG",
}
PARAPHRASES = {
    "How much holiday do I get?": "hr/leave.md",
    "When will my salary arrive?": "hr/pay.txt",
    "I cannot log in anymore": "it/login.html",
    "The printer is stuck": "it/printer.pdf",
    "What should we do if something is burning?": "site/fire.txt",
    "Where can I eat lunch?": "site/canteen.txt",
    "May I bring my puppy to the office?": "site/dogs.txt",
    "Can a buyer get money back on a broken product?": "sales/refunds.txt",
}


def passages(*columns):
    return sorted(rows("p_a_passages", *columns, schema="sources"))


def found(api, person, question, limit=1):
    return [
        each["path"] for each in api(person, SEARCH, body={"question": question, "limit": limit})["passages"]
    ]


def test_search_finds_paraphrases_as_the_caller_may(api, tmp_path):
    main = "/governance/projects/p/branches/main"
    api("ann", "POST /governance/projects", body={"name": "p"})
    api("ann", f"POST {main}/uploads", body={"name": "a.txt", "source": "a", "text": "x"})
    with in_process(api, "ann") as tools:
        tools("update_source", project="p", name="a", changes={"knowledge": {}})
        assert "not been indexed" in tools.refused("search_knowledge", project="p", name="a", question="?")
        run_ok(RECIPE, DOCUMENTS, identity=SALES)
        [best] = tools("search_knowledge", project="p", name="a", question="Locked out", limit=1)["passages"]
    assert (best["title"], best["text"]) == ("Accounts", "A forgotten password is reset by the helpdesk.")
    assert {question: found(api, "sam", question)[0] for question in PARAPHRASES} == PARAPHRASES
    api("bob", SEARCH, 404, {"question": "pay"})

    def govern(**policy):
        api(
            "admin",
            "PUT /governance/policies/hide",
            body={"tables": ["warehouse.sources.p_a_passages"], **policy},
        )

    govern(rowFilter="path NOT LIKE 'hr/%'")
    nearest = found(api, "sam", "When will my salary arrive?", 6)
    assert sorted(nearest) == sorted(path for path in PARAPHRASES.values() if not path.startswith("hr/"))
    assert found(api, "admin", "When will my salary arrive?") == ["hr/pay.txt"]
    govern(masks=[{"columns": ["text"]}])
    api("sam", SEARCH, 403, {"question": "pay"})
    assert "exempt" in run(Recipe.model_validate(RECIPE), DOCUMENTS, identity=SALES).error


def test_only_new_and_changed_documents_are_embedded(tmp_path, monkeypatch):
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    folder = tmp_path / "share"
    folder.mkdir()
    port = Port({"share": Connection(name="share", type="folder", config={"path": str(folder)}, secret={})})
    recipe = {"sources": {"a": SOURCE | {"from": {"files": "**", "connection": "share"}}}}
    for name in "abc":
        (folder / f"{name}.txt").write_text(f"All about {name}.")
    run_ok(recipe, port=port)
    kept = passages("path", "id", "embedding")[0]
    assert run(Recipe.model_validate(recipe), port=port).tables[0].is_unchanged
    (folder / "b.txt").write_text("News of b.")
    (folder / "c.txt").unlink()
    assert run_ok(recipe, port=port) == ["1 passages were embedded", "1 documents were removed"]
    assert passages("path", "text") == [("a.txt", "All about a."), ("b.txt", "News of b.")]
    assert (passages("path", "id", "embedding")[0], embedded[3:]) == (kept, ["News of b."])

    (folder / "a.txt").write_bytes("Größe".encode("cp1252"))
    (folder / "d.pdf").write_bytes(b"%PDF-1.7 cut short")
    (folder / "e.pdf").write_bytes(pdf(""))
    (folder / "f.txt").write_text("Fresh.")
    result = run(Recipe.model_validate(recipe), port=port)
    assert (
        "2 documents could not be read, and the others are indexed; a.txt: the text is not utf-8"
        in result.error
    )
    assert "1 documents hold no text, as scans do: e.pdf" in result.tables[0].notes
    assert passages("text") == [("All about a.",), ("Fresh.",), ("News of b.",)]
    for path in folder.iterdir():
        path.unlink()
    assert "no file that matches" in run(Recipe.model_validate(recipe), port=port).error


def test_passages_hold_the_whole_document_within_their_size():
    sentences = [f"Rule {number} concerns the 倉庫 in Malmö." for number in range(40)]
    recipe = Recipe.model_validate(
        {"sources": {"a": SOURCE | {"knowledge": {"chunkTokens": 40, "overlapTokens": 0}}}}
    )
    settings = Settings.load()
    reach = inspection.Reach(settings, MACHINE_OWNER, files=write_files({"long.txt": " ".join(sentences)}))
    texts = [row[3] for row in inspection.preview_knowledge(recipe, "a", reach, 100).rows]
    assert " ".join(texts) == " ".join(sentences)
    assert 20 < max(map(embedder(settings.embedding_model).count_tokens, texts)) <= 40
    assert inspection.sample_source(recipe, "a", reach).rows == [["long.txt", "long", " ".join(sentences)]]
    assert list(inspection.discover_source(recipe, "a", reach)["documents"]) == ["path", "title", "text"]


def test_a_model_may_come_from_a_folder(tmp_path):
    from huggingface_hub import hf_hub_download

    usual = Settings.load().embedding_model
    with pytest.raises(NotConfiguredError, match="embedding_model"):
        embedder(str(tmp_path))
    (tmp_path / "tokenizer.json").symlink_to(hf_hub_download(usual, "tokenizer.json"))
    (tmp_path / "model.onnx").symlink_to(hf_hub_download(usual, "onnx/model_quantized.onnx"))
    assert embedder(str(tmp_path)).identity == embedder(usual).identity


def test_documents_in_a_bucket():
    with running_s3() as endpoint:
        bucket, s3 = new_bucket(endpoint), boto3.client("s3", endpoint_url=endpoint)
        port = Port({"store": bucket_connection(endpoint, bucket, "store")})
        recipe = {"sources": {"a": SOURCE | {"from": {"files": "kb/**", "connection": "store"}}}}
        for key in ("kb/a.md", "kb/deep/b.txt", "other/c.txt"):
            s3.put_object(Bucket=bucket, Key=key, Body=key.encode())
        run_ok(recipe, port=port)
        s3.put_object(Bucket=bucket, Key="kb/a.md", Body=b"Changed")
        assert run_ok(recipe, port=port) == ["1 passages were embedded"]
    assert passages("path", "text") == [("kb/a.md", "Changed"), ("kb/deep/b.txt", "kb/deep/b.txt")]
