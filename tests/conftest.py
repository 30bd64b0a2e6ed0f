import gc
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from browsing import browser, visit  # noqa: F401
from forking import ForkedWorker
from hosting import new_contest, new_database, open_server, postgres, server  # noqa: F401
from judging import auction, backend, image, judge, make_package, output, track  # noqa: F401
from tiltyard.worlds import builder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
SHARED = TESTS.parent.parent / "shared"

# The judge's workers are other processes, and must find the test world too.
os.environ["PYTHONPATH"] = str(TESTS / "plugin")
# A shell's background job ignores Ctrl-C, and the tests that send it would wait for hours.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_configure(config):
    config.addinivalue_line("markers", "fresh_workers: the module's workers are not forked")


def pytest_collection_finish():
    # Each full collection would otherwise visit every object of PyTorch, Ray and Numba.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"would be skipped: {report.longrepr}"
    return report


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in reports)
    if reasons:
        terminalreporter.section(
            f"{len(reports)} tests were skipped. .ci/run installs what they need"
        )
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5} skipped: {reason}")


@pytest.fixture(scope="module", autouse=True)
def forked_workers(request):
    """Start the judge's workers quickly, except in the modules that test the workers themselves."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux" and not request.node.get_closest_marker("fresh_workers"):
            forking = SimpleNamespace(**vars(subprocess) | {"Popen": ForkedWorker})
            patch.setattr("tiltyard.judge.workers.process.subprocess", forking)
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the datasets and reference outputs in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def iglu_tasks(shared):
    return builder.load_tasks(shared / "data/iglu_singleturn.zip")
