"""What a run has stored was read by its principal, and may hold what a policy hides from its viewer."""

import json

from airflow_nova.control.caller import Caller
from airflow_nova.errors import ForbiddenError
from airflow_nova.governance.sight import READS_KEY, Sight
from airflow_nova.governance.subject import Subject
from airflow_nova.resources.results import TaskResult
from airflow_nova.settings import Settings


def shown_result(settings: Settings, caller: Caller, result: TaskResult) -> TaskResult:
    sight = Sight.of(settings, Subject.of(caller.identity))
    checks = [
        check.model_copy(update={"sample": []}) if check.sample and sight.reaches_any(check.reads) else check
        for check in result.checks
    ]
    # The names are of tables that the viewer may have no right to know of.
    return result.model_copy(update={"checks": [each.model_copy(update={"reads": None}) for each in checks]})


def shown_notebook(settings: Settings, caller: Caller, content: bytes) -> bytes:
    sight = Sight.of(settings, Subject.of(caller.identity))
    if not sight.is_unbound and sight.reaches_any(json.loads(content).get("metadata", {}).get(READS_KEY)):
        raise ForbiddenError("the notebook may show what a policy hides from you; run its queries yourself")
    return content
