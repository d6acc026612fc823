"""A pytest plugin. With --require-shared, a test that would be skipped for lack of data fails."""

import pytest

# The second is pytest's reason when a search for files, to make cases from, finds none.
_LACK_OF_DATA = ("../shared", "empty parameter set")


def pytest_addoption(parser):
    parser.addoption(
        "--require-shared",
        action="store_true",
        help="Fail the tests that would be skipped for lack of something in ../shared.",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _judged((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _judged((yield), collector.config)


def _judged(report, config):
    is_skipped = report.skipped and not hasattr(report, "wasxfail")
    if is_skipped and config.getoption("--require-shared"):
        _, _, reason = report.longrepr
        if any(words in reason for words in _LACK_OF_DATA):
            report.outcome = "failed"
            report.longrepr = f"../shared should hold what this test needs. {reason}"
    return report
