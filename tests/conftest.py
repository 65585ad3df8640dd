import csv
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import labctl
from tests.support.general_studies import CROSSED, PAIRS, run_study
from tests.support.lab import do_jobs
from tests.support.studies import small_study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
threadpool_limits(1)


@pytest.fixture(scope="session")
def reference_data():
    if "LABCTL_REFERENCE_DATA" not in os.environ:
        pytest.skip("LABCTL_REFERENCE_DATA is not set")
    return Path(os.environ["LABCTL_REFERENCE_DATA"]).resolve()


@pytest.fixture
def saved_file(tmp_path):
    """A function that saves text or bytes, and returns the file."""

    def save(content):
        file = tmp_path / "file"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return save


@pytest.fixture(scope="module")
def saved_table(tmp_path_factory):
    """A function that saves rows as CSV, and returns the file. A `dialect` is the separator and the decimal mark."""
    file = tmp_path_factory.mktemp("tables") / "t.csv"

    def save(rows, dialect=",.", encoding="utf-8", is_turned=False, title=()):
        separator, decimal_mark = dialect
        if isinstance(rows, str):
            rows = [line.split(",") for line in rows.split("\n")]
        rows = [[cell.replace(".", decimal_mark) for cell in row] for row in rows]
        if is_turned:
            rows = zip(*rows, strict=True)
        with file.open("w", encoding=encoding, newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows([title, *rows])
        return file

    return save


@pytest.fixture
def folder(tmp_path):
    """Where a test's study goes. Its daemon does not outlive the test."""
    path = tmp_path / "étude 色 1"
    yield path
    if (path / ".labctl").exists():
        with labctl.connect(path) as client:
            client.shutdown()


@pytest.fixture
def study(folder):
    return small_study(folder)


@pytest.fixture(scope="session")
def tuned_original(tmp_path_factory):
    original = small_study(tmp_path_factory.mktemp("tuned"))
    do_jobs(original, "calibrate", "design", "tune")
    return original


@pytest.fixture
def tuned(tuned_original, folder):
    return shutil.copytree(tuned_original, folder)


@pytest.fixture(scope="session")
def rated_original(tuned_original, tmp_path_factory):
    original = shutil.copytree(tuned_original, tmp_path_factory.mktemp("rated") / "study")
    for observer in ("A", "B"):
        do_jobs(original, "run", observer=observer, simulate=True)
    return original


@pytest.fixture(scope="session")
def crossed(tuned_original, tmp_path_factory):
    return run_study(tuned_original, tmp_path_factory.mktemp("crossed") / "study", CROSSED)


@pytest.fixture(scope="session")
def pairs(tuned_original, tmp_path_factory):
    return run_study(tuned_original, tmp_path_factory.mktemp("pairs") / "study", PAIRS)


@pytest.fixture
def rated(rated_original, folder):
    return shutil.copytree(rated_original, folder)
