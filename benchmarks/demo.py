"""Time and peak memory of the full demo, over the command, the daemon and its workers."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
from harness import report

TARGET_S, TARGET_MB = 90, 1000


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and the largest sum of resident memory, which counts shared libraries once a process."""
    began_s, peak_mb = time.perf_counter(), 0.0
    with tempfile.TemporaryFile() as errors:
        process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_mb = max(peak_mb, sum(each.memory_info().rss for each in family) / 1e6)
            time.sleep(0.03)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{arguments} failed: {errors.read().decode(errors='replace')}")
    return time.perf_counter() - began_s, peak_mb


def run():
    with tempfile.TemporaryDirectory() as folder:
        demo_s, demo_mb = measure("-m", "labctl", "demo", f"{folder}/lights")
        glazes_s, glazes_mb = measure("-m", "labctl", "demo", f"{folder}/glazes", "--template", "semantic")
    # No other tool runs such a study, so importing colour-science is the yardstick between machines.
    peer_s, peer_mb = measure("-c", "import colour")
    for work, ours, theirs, unit, target in [
        ("The demo's time", demo_s, peer_s, "s", TARGET_S),
        ("The demo's memory", demo_mb, peer_mb, "MB", TARGET_MB),
        ("The glaze demo's time", glazes_s, peer_s, "s", TARGET_S),
        ("The glaze demo's memory", glazes_mb, peer_mb, "MB", TARGET_MB),
    ]:
        yardstick, ratio = f"import colour {theirs:.3g} {unit}", f"{ours / theirs:.1f}"
        report(work, f"{ours:.0f} {unit}", yardstick, ratio, f"{target} {unit}", ours <= target)
