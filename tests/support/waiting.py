"""Waiting for another thread or process."""

import time


def wait_for(condition, within_s=60):
    deadline_s = time.monotonic() + within_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.01)
    return result
