"""Time and peak memory of the full demo, over the command, the daemon and its workers."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

TARGET_S, TARGET_MB = 90, 1000


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and the largest sum of resident memory, which counts shared libraries once a process."""
    began_s, peak_mb = time.perf_counter(), 0.0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak_mb = max(peak_mb, sum(each.memory_info().rss for each in family) / 1e6)
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - began_s, peak_mb


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        demo_s, demo_mb = measure("-m", "labctl", "demo", folder)
    # No other tool runs such a study, so importing colour-science is the yardstick between machines.
    peer_s, peer_mb = measure("-c", "import colour")
    print(f"time    {demo_s:6.1f} s   target {TARGET_S} s     {demo_s / peer_s:5.1f}x importing colour-science")
    print(f"memory  {demo_mb:6.0f} MB  target {TARGET_MB} MB  {demo_mb / peer_mb:5.1f}x importing colour-science")
    sys.exit(demo_s > TARGET_S or demo_mb > TARGET_MB)
