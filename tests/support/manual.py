"""Runs the examples of a page of the manual, in order, in the working folder."""

import re
import shlex
from pathlib import Path

from support import ROOT

_BLOCK = re.compile(r"(?:^`([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"(.*?)(?: +# exits (\d+))?")


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return [text for _, found, text in _BLOCK.findall(page(name)) if found == language]


def run_page(name, cli):
    """A block under a file's name is saved, a console block is typed, and Python is executed.

    A command must succeed, unless its line ends in a comment like `# exits 1`. In what it is shown
    to print, `...` stands for anything. Returns how many examples ran.
    """
    count = 0
    names = {}
    for file, language, text in _BLOCK.findall(page(name)):
        if file:
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
            count += 1
        elif language == "console":
            for step in re.split(r"^\$ ontopin ", text, flags=re.MULTILINE)[1:]:
                line, _, shown = step.partition("\n")
                _run_command(cli, line, shown)
                count += 1
    return count


def _run_command(cli, line, shown):
    command, status = _COMMAND.fullmatch(line).groups("0")
    result = cli(*shlex.split(command), status=None)
    transcript = f"$ ontopin {line}\n{result.output}"
    assert result.exit_code == int(status), (
        f"{transcript}If it is meant to, end its line with `  # exits {result.exit_code}`."
    )
    fixed_parts = re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE)
    pattern = ".*".join(map(re.escape, fixed_parts))
    assert re.fullmatch(pattern, result.output, re.DOTALL), transcript
