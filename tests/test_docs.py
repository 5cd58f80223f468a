import re
from pathlib import Path

import pytest

from airflow_nova.resources.bundle.document import parse_document
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.custom_resource import PipelineResource
from airflow_nova.resources.pipeline import Pipeline
from tests.support.bundles import write_bundle

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def yaml_blocks(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_example_bundles_are_valid(tmp_path):
    descriptor, pipeline = yaml_blocks("docs/bundles.md")
    [document, resource] = yaml_blocks("docs/api.md")
    write_bundle(tmp_path, [pipeline, document, *yaml_blocks("README.md")], {"sql/unused.sql": ""})
    (tmp_path / "bundle.yaml").write_text(descriptor)
    [resolved] = Bundle(tmp_path).resolve(["prod"], "ada")
    assert resolved.pipelines[0].plan.upstream == {"load": [], "revenue": ["load"], "checks": ["revenue"]}
    keys = PipelineResource.model_validate(parse_document(resource).data).as_pipeline()
    assert Pipeline.model_validate(keys).options.backoff_minutes == 2


def test_the_example_load_is_valid(tmp_path):
    [resolved] = Bundle(write_bundle(tmp_path, yaml_blocks("docs/loads.md"))).resolve(["prod"], "ada")
    assert [task.ingest.is_cdc for task in resolved.pipelines[0].tasks] == [False, True]
