from pathlib import Path

import pytest

from ontopin.adapters.proofs.keys import private_key_made_if_missing


@pytest.fixture(autouse=True)
def key_in_the_working_folder(tmp_path, monkeypatch):
    """It is `k`, and its public key is `k.pub`."""
    monkeypatch.chdir(tmp_path)
    private_key_made_if_missing(Path("k"))
