"""What has been released keeps working: public.txt may gain names, and never loses one."""

import inspect
import re

import pydantic
import pytest
import typer

import ontopin
from ontopin.adapters.cli import app
from ontopin.adapters.serve.app import create_app
from support import ROOT
from support.manual import page


def commands(command=None, words=()):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        yield " ".join(words), command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*words, name))


def flags(command):
    return [
        name for parameter in command.params for name in parameter.opts if name.startswith("--")
    ]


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
        if inspect.isclass(model := getattr(ontopin, name)) and issubclass(
            model, pydantic.BaseModel
        ):
            yield " ".join(["fields", name, *model.model_fields, *model.model_computed_fields])
    for name, command in commands():
        yield " ".join(["command", name.replace(" ", "/"), *flags(command)])
    for path, operations in create_app(store).openapi()["paths"].items():
        for method, operation in operations.items():
            yield " ".join([method, path, *(p["name"] for p in operation.get("parameters", ()))])


def facts(lines):
    split = [line.split() for line in lines]
    return {(kind, name, part) for kind, name, *parts in split for part in ["", *parts]}


def test_the_public_names_flags_and_routes_are_those_on_record():
    recorded, found = (
        facts((ROOT / "tests" / "public.txt").read_text().splitlines()),
        facts(surface()),
    )
    assert recorded - found == set(), "these were released, and must stay"
    assert found - recorded == set(), "these are new: add them to public.txt, for good"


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
