import re
from pathlib import Path

from airflow_nova.resources.bundle.loader import Bundle
from tests.support.bundles import write_bundle


def test_the_manual_s_examples_are_valid(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "connectors.md").read_text()
    [code] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    pipelines = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    [resolved] = Bundle(write_bundle(tmp_path, pipelines, {"sources/tracker.py": code})).resolve(
        ["prod"], "ada"
    )
    assert [list(each.files) for each in resolved.pipelines if each.files] == [["sources/tracker.py"]]
