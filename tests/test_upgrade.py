"""A real database of format 1 is read as it is, and upgraded by its first write."""

import signal
import subprocess
import sys

import pytest

import ontopin
from support.frozen import FORMAT_1_HEAD, frozen_project

pytestmark = pytest.mark.slow

KILLED_IN_MID_UPGRADE = """
import os, signal, ontopin
from ontopin.adapters.project.project import Project
from ontopin.adapters.arcadedb.client import Client

send = Client.command

def send_half(client, language, text, parameters=None):
    send(client, language, text[: text.index("CREATE INDEX IF NOT EXISTS ON PinLedgerMark")])
    Project.find().local_server().process().kill()
    os.kill(os.getpid(), signal.SIGKILL)

Client.command = send_half
ontopin.open().pin_object({"type": "Person", "id": "lost"})
"""


def person(id, name, **times):
    return {"type": "Person", "id": id, "properties": {"name": name}, **times}


def stored_format(store):
    rows = store._backend.client.query("SELECT format_version FROM PinFormat")
    return max(row["format_version"] for row in rows)


def test_a_format_1_store_reads_unchanged_and_survives_a_killed_upgrade(tmp_path):
    first_load = [
        person("dana", "Dana", valid_from="2020-01-01", valid_to="9999-12-31"),
        person("lee", "Lee", valid_from="0001-01-01", valid_to="9999-12-31T23:59:59Z"),
    ]
    with frozen_project(tmp_path) as folder, ontopin.open(folder) as store:
        before = list(store.snapshot()), list(store.log())
        assert (store.verify().problems, store.verify().head_hash) == ((), FORMAT_1_HEAD)
        again = store.pin_graph(first_load, dry_run=True)
        assert (again.unchanged, again.commit, again.warnings) == (2, None, ())
        assert (store.schema_diff(), stored_format(store)) == ([], 1)
        with pytest.raises(ontopin.RefusedError, match="commit 1 looks like a part of the same"):
            store.revert(2)
        assert store.revert(2, force=True, dry_run=True).warnings == ()

        killed = subprocess.run([sys.executable, "-c", KILLED_IN_MID_UPGRADE], cwd=folder)
        assert killed.returncode == -signal.SIGKILL
        assert (list(store.snapshot()), list(store.log())) == before
        assert (store.verify(head=FORMAT_1_HEAD).problems, stored_format(store)) == ((), 1)

        synced = store.sync("members", first_load, as_of="2026-01-01")
        assert (synced.unchanged, synced.commit, stored_format(store)) == (2, 7, 3)
        assert (list(store.snapshot()), list(store.log(limit=6))) == before
        # A book still names lee as its author.
        assert store.sync("members", first_load[:1], as_of="2026-02-01", strict=False).ended == 1
        assert store.get_live("Person/lee") is None
        assert store.verify(head=FORMAT_1_HEAD).problems == ()
