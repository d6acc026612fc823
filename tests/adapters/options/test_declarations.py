"""One declaration of an option serves the command line, Python and `[feeds]`."""

from datetime import date

import pytest
import typer
from pydantic import TypeAdapter

import ontopin
from ontopin.adapters.cli import app
from ontopin.adapters.options.declaring import declared_in
from ontopin.adapters.options.feeds import feed_named
from ontopin.adapters.options.writes import ReadingOptions, SyncOptions


@pytest.mark.parametrize("option", declared_in(ReadingOptions), ids=lambda option: option.name)
def test_a_reading_option_reaches_every_interface(option):
    commands = typer.main.get_command(app).commands
    for verb in "pin", "sync":
        flags = [each.opts + each.secondary_opts for each in commands[verb].params]
        assert option.flag.split("/") in flags
        assert f"\n    {option.name}: " in getattr(ontopin.PinStore, verb).__doc__
    with pytest.raises(ontopin.ModelError, match=rf"\[feeds.hr\]: {option.name} (must|cannot) be"):
        feed_named("hr", {"hr": {option.name: 1.5}}, {})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"sheet": 1}, "sheet must be text in quotes."),
        ({"patch": "yes"}, "patch must be true or false."),
        ({"max_ended": -1}, "max_ended must be a whole number, 0 or more."),
        ({"century_from": "1930"}, "century_from must be a year, like 1930."),
        ({"null": [1]}, "null must be text in quotes, or a list."),
        ({"map": ["id"]}, "map must be a table of columns and names. For example: map = {"),
        ({"epoch": "days"}, "epoch cannot be \"days\". Choose 's', 'ms', 'us' or 'ns'."),
        ({"dry_run": True}, 'there is no setting "dry_run".'),
    ],
)
def test_a_bad_setting_of_a_feed_says_what_to_write(setting, message):
    with pytest.raises(ontopin.ModelError) as refused:
        feed_named("hr", {"hr": setting}, {})
    assert str(refused.value).startswith(f"ontopin.toml: [feeds.hr]: {message}")


def test_a_call_wins_over_the_feed_unless_it_gives_none():
    declared = {"hr": {"sheet": "Staff", "patch": True, "decimal": ","}}
    options = feed_named("hr", declared, {"sheet": None, "patch": False}).options
    assert options == {"sheet": "Staff", "patch": False, "decimal": ",", "batch_size": None}


@pytest.mark.parametrize("sources", ["urn:hr", ["urn:hr", ontopin.Source(iri="urn:pay")]])
def test_options_travel_as_json(sources):
    options = {"map": {"No": ["id"], "Desk": None}, "patch": True, "timezone": "Europe/Paris"}
    options |= {"as_of": date(2024, 7, 1), "batch_size": None, "sources": sources}
    adapter = TypeAdapter(SyncOptions)
    assert adapter.validate_json(adapter.dump_json(options)) == options
