"""What the released manual shows keeps working, unless CHANGELOG.md gives its upgrade step.

public.txt lists the names, parameters, fields, flags and routes that a release has shown in its
README, its docs, and the help and docstrings that they point to. It is brought up to date at a
release, so a new name needs no entry. Whatever it does not list may change freely.
"""

import inspect
import re

import pydantic
import pytest
import typer

import ontopin
from ontopin.adapters.cli import app
from ontopin.adapters.serve.app import create_app
from ontopin.pinning.read.models import LoggedCommit
from support import ROOT
from support.manual import page


def commands(command=None, words=()):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        yield " ".join(words), command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*words, name))


def flags(command):
    names = (name for each in command.params for name in (*each.opts, *each.secondary_opts))
    return [name for name in names if name.startswith("--")]


def keywords(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from parameter.annotation.__args__[0].__annotations__
        elif name not in ("self", "cls"):
            yield name


def methods(kind):
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_"):
            yield f"{kind.__name__}.{name}", member


def surface():
    store = ontopin.PinStore()
    functions = {
        "open": ontopin.open,
        "load_catalog": ontopin.load_catalog,
        "PinStore": ontopin.PinStore,
    }
    for name, member in *functions.items(), *methods(type(store)), *methods(type(store.repair)):
        yield " ".join(["python", name, *(keywords(member) if callable(member) else ())])
    yield " ".join(["names ontopin", *ontopin.__all__])
    yield " ".join(["names ontopin.hindsight", *ontopin.hindsight.__all__])
    yield " ".join(["names ontopin.repair", *ontopin.repair.__all__])
    for name in ontopin.__all__:
        if inspect.isclass(kind := getattr(ontopin, name)):
            yield " ".join(["members", name, *dir(kind), *inspect.get_annotations(kind)])
            if issubclass(kind, pydantic.BaseModel):
                yield " ".join(["fields", name, *kind.model_fields, *kind.model_computed_fields])
    yield " ".join(["fields LoggedCommit", *LoggedCommit.model_fields])  # `log` gives these.
    for name, command in commands():
        yield " ".join(["command", name.replace(" ", "/"), *flags(command)])
    for path, operations in create_app(store).openapi()["paths"].items():
        for method, operation in operations.items():
            yield " ".join([method, path, *(p["name"] for p in operation.get("parameters", ()))])


def facts(lines):
    split = [line.split() for line in lines]
    return {(kind, name, part) for kind, name, *parts in split for part in ["", *parts]}


def upgrade_steps(changelog):
    """For each step under the newest release's "Upgrading", the words that it writes as code."""
    newest = changelog.split("\n## ")[1]
    steps = newest.partition("### Upgrading\n")[2].partition("\n### ")[0].split("\n- ")
    code = (" ".join(re.findall(r"`([^`]+)`", step)) for step in steps)
    return [set(re.findall(r"[\w/{}-]+", text)) for text in code]


def broken_promises(released, today, changelog):
    """What is gone without a step that names it: both `pin` and `--sheet`, for that flag."""
    steps, gone = upgrade_steps(changelog), facts(released) - facts(today)

    def words(kind, name, part):
        if kind == "names":
            return {part}
        owner = name.split("/") if kind == "command" else [name.rpartition(".")[2]]
        is_whole = (kind, name, "") in gone
        return {*owner} if is_whole else {*owner, part}

    return {fact for fact in gone if not any(words(*fact) <= step for step in steps)}


def test_what_was_released_is_still_there_or_has_an_upgrade_step():
    released = (ROOT / "tests" / "public.txt").read_text().splitlines()
    assert broken_promises(released, surface(), page("CHANGELOG.md")) == set(), (
        'Keep these, or name each as `code` in a step under "Upgrading" in CHANGELOG.md.'
    )


@pytest.mark.parametrize(
    ("today", "step", "is_kept"),
    [
        (["command db/stop --json --force", "command db/wipe"], "", True),
        (["command db/stop"], "", False),
        (["command db/stop"], "Drop `--json` from `ontopin db stop`.", True),
        (["command db/stop"], "Drop `--json` from `ontopin db start`.", False),
        (["command db/stop"], "Run `db stop`.\n- Add `--json` to `log`.", False),
        ([], "", False),
        ([], "Use `db halt` for `db stop`.", True),
    ],
)
def test_only_a_step_of_the_newest_release_lets_a_released_name_go(today, step, is_kept):
    elsewhere = "- `db stop --json`\n"
    changelog = (
        f"# Changelog\n\n## 2\n\n### Upgrading\n\n- {step}\n\n### Changes\n\n{elsewhere}"
        f"\n## 1\n\n### Upgrading\n\n{elsewhere}"
    )
    assert (not broken_promises(["command db/stop --json"], today, changelog)) == is_kept


def test_every_command_has_help_an_example_and_a_place_in_the_manual():
    for name, command in commands():
        assert command.help
        assert command.epilog.startswith(f"Example: ontopin {name}")
        assert f"`{name}`" in page("docs/cli.md")


def test_every_option_has_help():
    for name, command in commands():
        options = [each for each in command.params if each.opts[0].startswith("--")]
        assert [option.opts for option in options if not option.help] == [], name


def test_every_method_of_the_store_is_in_the_manual():
    names = [name.removeprefix("PinStore.") for name, _ in methods(ontopin.PinStore)]
    assert [name for name in names if f"`{name}" not in page("docs/python.md")] == []


def documented():
    """Each public function, and each class that users make or call, with its methods."""
    hindsight = ontopin.hindsight
    made_by_users = ontopin.PinStore, hindsight.Client, hindsight.AgentMemory
    for module in ontopin, hindsight:
        exported = ((name, getattr(module, name)) for name in module.__all__)
        yield from ((name, each) for name, each in exported if inspect.isfunction(each))
    yield from ((kind.__name__, kind) for kind in made_by_users)
    for kind in *made_by_users, ontopin.repair.Repair:
        yield from methods(kind)


@pytest.mark.parametrize("member", [pytest.param(each, id=name) for name, each in documented()])
def test_a_docstring_explains_each_parameter_and_no_other(member):
    docstring = inspect.getdoc(member)
    assert docstring
    section = docstring.partition("Args:\n")[2].partition("\n\n")[0]
    entries = re.findall(r"^ {4}(\w[\w,\s]*):", section, re.MULTILINE)
    explained = [name.strip() for entry in entries for name in entry.split(",")]
    assert sorted(explained) == sorted(keywords(member) if callable(member) else ())
