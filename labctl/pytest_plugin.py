"""The `labctl_bench` fixture, for other people's tests. pytest finds it wherever labctl is installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .client import Client


@pytest.fixture
def labctl_bench(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Client"]:
    """Give the client of a new simulated study."""
    from .client import connect
    from .study.folder import create

    folder = tmp_path_factory.mktemp("labctl-bench")
    create(folder, "fidelity")
    with connect(folder) as client:
        yield client
        client.shutdown()
