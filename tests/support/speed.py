"""A pytest plugin that keeps the default run short."""

import gc
import os

import pytest

# A test's server lives too briefly to earn back what Java's optimising compiler costs.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1"
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def examples(in_ci):
    """How many to give a property-based test. Elsewhere it gets a third, to keep the run short."""
    return in_ci if os.environ.get("CI") == "true" else in_ci // 3


def pytest_configure():
    # Java takes the last of two settings, so those of whoever runs the tests still win.
    os.environ["JAVA_TOOL_OPTIONS"] = f"{_JAVA_OPTIONS} {os.environ.get('JAVA_TOOL_OPTIONS', '')}"
    # Each process that a test starts would otherwise compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that runs on both backends is slow on ArcadeDB, unless it tests the backend itself."""
    for item in items:
        backend = getattr(item, "callspec", None) and item.callspec.params.get("new_backend")
        if backend == "arcadedb" and item.path.name != "test_backend_contract.py":
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The libraries and the tests stay to the end, so the collector need not look at them again."""
    gc.collect()
    gc.freeze()
