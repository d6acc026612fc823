"""Ctrl-C while a commit lands."""

import signal

import pytest

import ontopin
from support import person, staff_catalog


@pytest.mark.parametrize(("presses", "told"), [(1, [1]), (2, [])])
def test_a_landed_commit_is_reported_unless_ctrl_c_is_pressed_twice(presses, told):
    store, commits = ontopin.PinStore(staff_catalog()), []

    def follow(progress):
        if progress.result.commit:
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            commits.append(progress.result.commit)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            store.pin_graph([person(), person("lee")], batch_size=1, on_progress=follow)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert (commits, len(list(store.log()))) == (told, 1)
