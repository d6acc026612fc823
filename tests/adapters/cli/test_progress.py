"""The bar of a query that must wait for its cache."""

import io
import sys

from ontopin.adapters.cli.progress import share_shown


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_bar_only_once_there_is_progress_to_show(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with share_shown("waiting") as show:
        assert terminal.getvalue() == ""
        show(0.42)
    assert "42%" in terminal.getvalue()


def test_a_log_gets_no_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with share_shown("waiting") as show:
        assert show is None
