"""Steps that show their diff and ask first. Asking is a second call, so it works with any client."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from airflow_nova.control.projects.views import Asked, Change
from airflow_nova.resources.object_keys import digest_of

_CHANGES_SHOWN = 200


def ask(what: str, state: Iterable[object], changes: Sequence[Change], confirm: str) -> Asked:
    """Its state is `done` if `confirm` is the value that was shown for this very step and diff.

    `state` holds what the diff was worked out from, such as the heads of the branches.
    """
    shown = [what, *state, [change.model_dump(mode="json") for change in changes]]
    expected = digest_of(json.dumps(shown, sort_keys=True).encode())[:24]
    if confirm == expected:
        return Asked(state="done", message=f"Done: {what}.", total=len(changes))
    stale = "That `confirm` is not this diff's, which may have changed since. " if confirm else ""
    partly = f" Only the first {_CHANGES_SHOWN} changes are listed." * (len(changes) > _CHANGES_SHOWN)
    return Asked(
        state="needs-confirmation",
        message=f"{stale}Nothing has changed yet. To {what}, repeat the call with `confirm`.{partly}",
        confirm=expected,
        total=len(changes),
        changes=list(changes[:_CHANGES_SHOWN]),
    )
