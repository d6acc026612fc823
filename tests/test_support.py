"""The checks on the manual and on skipped tests can fail."""

import os
import subprocess
import sys

import pytest

from support import ROOT
from support.manual import run_page

SKIPPING = """
import pytest

@pytest.mark.skipif(True, reason="needs ../shared/corpus")
def test_corpus(): ...

@pytest.mark.parametrize("file", [])
def test_each_file(file): ...

@pytest.mark.skipif(True, reason="needs curl")
def test_curl(): ...

@pytest.mark.xfail(reason="a case of ../shared that is known to differ", strict=True)
def test_known(): assert False
"""


@pytest.mark.parametrize(
    ("line", "fails"),
    [
        ("--version", False),
        ("--version  # exits 1", True),
        ("get Person/dana", True),
        ("get Person/dana  # exits 1", False),
        ("get Person/dana  # exits 3", True),
    ],
)
def test_a_command_must_exit_as_its_page_says(cli, tmp_path, monkeypatch, line, fails):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text(f"```console\n$ ontopin {line}\n...\n```\n")
    if fails:
        with pytest.raises(AssertionError, match="# exits"):
            run_page(page, cli)
    else:
        assert run_page(page, cli) == 1


def test_a_skip_for_lack_of_shared_data_fails_when_that_is_required(tmp_path):
    (tmp_path / "test_skipping.py").write_text(SKIPPING)
    environment = {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "support.skips", "--require-shared"],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "1 skipped, 1 xfailed, 2 errors" in result.stdout) == (1, True)
