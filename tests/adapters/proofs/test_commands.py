"""Keys, and the files that `checkpoint`, `prove` and `verify` read and write."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import ontopin
from support import person
from support.manual import run_page

needs = {
    n: pytest.mark.skipif(not shutil.which(n), reason=f"needs {n}") for n in ("git", "openssl")
}


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def signed(memory_store, tmp_path, monkeypatch):
    """A store, with its key `k` and `proof.json` in a working folder that is no project."""
    monkeypatch.chdir(tmp_path)
    memory_store.pin_object(person(name="\x1b[2JDana"))
    memory_store.checkpoint(key="k")
    memory_store.prove("Person/dana", key="k", output="proof.json")
    return memory_store


def test_the_page_on_trust(project, cli):
    assert run_page("docs/trust.md", cli) == 8
    Path("audit.key").chmod(0o644)
    for command, flag in (["checkpoint"], "--checkpoint"), (["prove", "Person/p114"], "--proof"):
        for form in [], ["--json"]:
            printed = cli(*command, "--key", "audit.key", *form)
            assert "others can read this private key" in printed.stderr
            Path("printed.json").write_text(printed.stdout)
            assert cli.json("verify", flag, "printed.json", "--public-key", "audit.key.pub")["ok"]
    cli("checkpoint", "--key", "other.key")
    checking = "verify", "--checkpoint", "checkpoint.json", "--public-key", "other.key.pub"
    assert cli.json(*checking, status=1)["ok"] is False


def test_a_proof_is_checked_with_no_project_and_shown_as_text(signed, cli):
    checking = "verify", "--proof", "proof.json", "--public-key", "k.pub"
    assert "\x1b" not in cli(*checking).stdout
    text = Path("proof.json").read_text()
    Path("proof.json").write_text(text, encoding="utf-16")
    assert cli.json(*checking)["proof"] == json.loads(text)
    Path("proof.json").write_text(text.replace("Dana", "Lee"))
    refused = cli.json(*checking, status=1)
    assert (refused["ok"], refused["code"], refused["proof"]) == (False, "bad-proof", None)
    assert cli(*checking, status=1).stdout == ""
    Path("proof.json").write_text(text.replace("{", '{"payload": "{}",', 1))
    assert '"payload" is given twice' in cli(*checking, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--proof proof.json", "Add --public-key FILE"),
        ("--proof proof.json --public-key k", "it is a private key"),
        ("--proof proof.json --public-key proof.json", "not an Ed25519 public key"),
        ("--proof k.pub --public-key k.pub", "cannot be read as JSON"),
        ("--proof nowhere --public-key k.pub", "cannot read nowhere"),
        ("--proof proof.json --checkpoint proof.json", "checked by itself"),
    ],
)
def test_a_wrong_file_to_check_is_named(signed, cli, arguments, message):
    assert message in cli("verify", *arguments.split(), status=1).stderr


def test_no_key_is_ever_overwritten_or_made_by_mistake(signed):
    key = Path("k").read_bytes()
    shutil.copy("k.pub", "lost.pub")
    signed.checkpoint(key="second")
    shutil.copy("k.pub", "second.pub")
    for call, message in [
        (lambda: signed.checkpoint(), "Add --key FILE"),
        (lambda: signed.checkpoint(key="k", output="k"), "k is a key"),
        (lambda: signed.checkpoint(key="lost"), "though lost.pub is there"),
        (lambda: signed.checkpoint(key="second"), "is of another key"),
        (lambda: signed.checkpoint(key="proof.json"), "not an Ed25519 private key"),
        (lambda: signed.checkpoint(key="nowhere/k"), "cannot write nowhere/k"),
        (lambda: signed.prove("Person/dana", key="typo"), "there is no such key"),
        (lambda: signed.verify(public_key="k.pub"), "Add --checkpoint FILE"),
    ]:
        with pytest.raises(ontopin.InputError, match=message):
            call()
    assert (Path("k").read_bytes(), Path("k").stat().st_mode & 0o777) == (key, 0o600)
    assert not any(map(Path.exists, map(Path, ["lost", "typo", "proof.json.pub"])))


@needs["openssl"]
def test_keys_go_both_ways_with_openssl(signed):
    assert run("openssl", "pkey", "-in", "k", "-pubout") == Path("k.pub").read_text()
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", "theirs")
    assert signed.verify(checkpoint=signed.checkpoint(key="theirs"), public_key="theirs.pub").ok


@needs["git"]
def test_git_ignores_a_private_key_of_any_name_and_not_the_public_one(staff_folder, memory_store):
    run("git", "init", "-q")
    Path("keys").mkdir()
    names = "keys/audit.key", "keys/a [1]", "keys/b.ed25519"
    for name in names:
        memory_store.checkpoint(key=name)
    listed = run("git", "ls-files", "-z", "--others", "--exclude-standard", "keys").split("\0")
    assert sorted(filter(None, listed)) == sorted(f"{name}.pub" for name in names)
