import sys
import time

import pytest

from airflow_nova.cli.progress import ProgressBars


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_load_gets_a_bar_on_a_terminal_only(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    with ProgressBars("rows") as bars:
        bars.show("quick", 1, None)
        time.sleep(0.6)
        bars.show("[bold]orders", 12_345, 10_000)
    shown = capsys.readouterr().err
    assert "quick" not in shown
    assert ("[bold]orders" in shown and "12,345 rows" in shown) == is_terminal
