"""Runs the examples of a page of the manual, in order, in the working folder."""

import re
import shlex
from pathlib import Path

from support import ROOT

_BLOCK = re.compile(r"(?:^`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def run_page(name, cli):
    """A block under a file's name is saved, a console block is typed, and Python is executed.

    In what a command is shown to print, `...` stands for anything. Returns how many examples ran.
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
                command, _, shown = step.partition("\n")
                printed = cli(*shlex.split(command), status=None).output
                pattern = ".*".join(
                    map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE))
                )
                assert re.fullmatch(pattern, printed, re.DOTALL), f"ontopin {command}\n{printed}"
                count += 1
    return count
