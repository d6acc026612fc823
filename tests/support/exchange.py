"""Stores that send each other bundles."""

from pathlib import Path

import ontopin
from support import (
    Clock,
    organization,
    staff_catalog,
)

DANA = "urn:test:Person/person/dana"


class Ticking(Clock):
    def __call__(self):
        self.advance(seconds=1)
        return self.now


class World:
    """Stores in memory that share a clock and a folder."""

    def __init__(self, folder):
        self.file = Path(folder, "bundle.jsonl")
        self.clock = Ticking()

    def store(self, agent, catalog=None, **options):
        """With a first commit of its own, so that it merges what it is sent."""
        made = self.empty(agent, catalog, **options)
        if catalog is None:
            made.pin_object(organization(agent))
        return made

    def empty(self, agent="anyone", catalog=None, **options):
        options = {"clock": self.clock, "agent": agent} | options
        return ontopin.PinStore(catalog or staff_catalog(), **options)

    def send(self, source, target, since=0):
        source.export_bundle(self.file, since)
        return target.import_bundle(self.file)


def everything(store):
    return [(commit, store.changes(commit.commit)) for commit in store.log()]


def names(store, reference=DANA):
    stretches = store.timeline(reference) if store.get_history(reference) else []
    return [(e.believed_from, e.believed_to, e.properties["name"]) for e in stretches]
