"""Palettes beside scikit-fuzzy with scikit-learn, and beside Pylette; and their memory."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import colour
import joblib
import numpy as np
import psutil
from harness import peer, reference_file, report
from PIL import Image

import labctl
from labctl.formats.images import image_files
from labctl.imaging.palettes import histogram, kmeans, mixture

COLOURS = 8


def difference(rgb, other):
    return colour.delta_E(*(colour.XYZ_to_Lab(colour.sRGB_to_XYZ(np.asarray(each) / 255)) for each in (rgb, other)))


def enlarged(file, megapixels):
    """The reference images are small. Grain gives a large copy as many different colours as a photograph has."""
    with Image.open(file) as image:
        scale = (megapixels * 1e6 / image.width / image.height) ** 0.5
        pixels = np.array(image.convert("RGB").resize([round(scale * side) for side in image.size]))
    rng = np.random.default_rng(0)
    for strip in np.array_split(pixels, 50):
        strip[:] = np.rint(strip + 3 * rng.standard_normal(strip.shape, np.float32)).clip(0, 255)
    return pixels


def timed(work):
    """The result, and the least of three CPU times."""
    times_s = []
    for _ in range(3):
        began_s, result = time.process_time(), work()
        times_s.append(time.process_time() - began_s)
    return result, min(times_s)


def from_the_same_start(files):
    def ours():
        cloud, _ = histogram.histogram(histogram.bin_numbers(pixels), pixels)
        fuzzy = kmeans.fuzzy_cmeans(cloud, start[:3])
        labels = kmeans.nearest_centre(cloud.in_lab, kmeans.lloyd(cloud.in_lab, lab_start))
        return fuzzy, mixture.mixture(cloud, labels, histogram.BIN_VARIANCE)[0]

    ours_s, peer_s, apart = 0, 0, []
    for file in files:
        pixels = enlarged(file, 1)
        start = kmeans.seeds(histogram.histogram(histogram.bin_numbers(pixels), pixels)[0], COLOURS, 0)[0]
        lab, lab_start = (colour.XYZ_to_Lab(colour.sRGB_to_XYZ(each / 255)) for each in (pixels, start))
        found, seconds = timed(ours)
        *theirs, their_seconds = peer("clusters_of_pixels", rgb=pixels, lab=lab, start=start, lab_start=lab_start)
        ours_s, peer_s = ours_s + seconds / len(files), peer_s + their_seconds / len(files)
        apart.append([difference(*pair).mean() for pair in zip(found, theirs, strict=True)])
    ratio, (fuzzy, means), worst = peer_s / ours_s, np.mean(apart, axis=0), np.max(apart)
    report(
        "Three clusterings of 1 MP",
        f"{ours_s:.3f} s",
        f"all pixels {peer_s:.1f} s",
        f"{ratio:.0f}x",
        "50x",
        ratio >= 50,
    )
    found = f"{means:.2f}, fuzzy {fuzzy:.2f}"
    report("Their mean CIEDE2000 from the peers'", found, f"worst image {worst:.2f}", "", "1", max(fuzzy, means) <= 1)


def errors(file, palettes):
    """For each palette, the mean distance of a pixel from its nearest colour: in CIEDE2000, and in RGB."""
    with Image.open(file) as image:
        pixels = np.random.default_rng(0).choice(np.array(image.convert("RGB")).reshape(-1, 1, 3), 10_000).astype(float)
    return [
        [difference(pixels, rgb).min(axis=1).mean(), np.linalg.norm(pixels - rgb, axis=2).min(axis=1).mean()]
        for rgb in palettes
    ]


def beside_pylette(name, files):
    def ours():
        return [[each.rgb for each in labctl.palette(file, COLOURS, background="keep").colours] for file in files]

    found, ours_s = timed(ours)
    theirs, peer_s = peer("pylette_palettes", files=[*map(str, files)], count=COLOURS)
    ours_ms, peer_ms, ratio = 1000 * ours_s / len(files), 1000 * peer_s / len(files), ours_s / peer_s
    report(
        f"Eight colours of {name}", f"{ours_ms:.0f} ms", f"Pylette {peer_ms:.0f} ms", f"{ratio:.2f}", "1", ratio <= 1
    )
    each = np.array([errors(file, palettes) for file, *palettes in zip(files, found, theirs, strict=True)])
    (own, own_rgb), (other, other_rgb) = each.mean(axis=0)
    work = f"  their error, less in {(each[:, 0, 0] <= each[:, 1, 0]).sum()} of {len(files)}"
    figures = f"{own:.2f} (RGB {own_rgb:.1f})", f"Pylette {other:.2f} (RGB {other_rgb:.1f})"
    report(work, *figures, f"{own / other:.3f}", "1, in CIEDE2000", own <= other)


def command(*arguments):
    """Its result, its time, the peak of memory over it and its workers, and how many of them shared the work."""
    began_s, peak_mb, busy_s = time.perf_counter(), 0, {}
    with tempfile.TemporaryFile() as output:
        child = psutil.Popen([sys.executable, "-m", "labctl", "palette", *map(str, arguments), "--json"], stdout=output)
        while child.poll() is None:
            try:
                family = [child, *child.children(recursive=True)]
                peak_mb = max(peak_mb, sum(each.memory_info().rss for each in family) / 1e6)
                busy_s |= {each.pid: each.cpu_times().user for each in family[1:]}
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.03)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, arguments)
        output.seek(0)
        workers = sum(seconds > 0.5 * max(busy_s.values()) for seconds in busy_s.values())
        return json.load(output), time.perf_counter() - began_s, peak_mb, workers


def memory(files, folder):
    scan = Image.fromarray(enlarged(files[0], 50))
    (upside_down := Image.Exif())[0x0112] = 3
    for name in ("scan.jpg", "scan.tif"):
        scan.save(folder / name, exif=upside_down)
        _, seconds, peak_mb, _ = command(folder / name)
        report(
            f"A 50 MP {name}, to be turned", f"{peak_mb:.0f} MB, {seconds:.1f} s", "", "", "1000 MB", peak_mb <= 1000
        )
    peaks_mb = []
    for count in (100, 1000):
        (copies := folder / str(count)).mkdir()
        for number in range(count):
            with Image.open(files[number % len(files)]) as image:
                image.crop((number // len(files), 0, *image.size)).save(copies / f"{number}.jpg")
        found, seconds, peak_mb, workers = command(copies)
        assert len(found["images"]) == count
        peaks_mb.append(peak_mb)
    ratio, cores = peaks_mb[1] / peaks_mb[0], joblib.cpu_count()
    report(
        "Memory for 1,000 images",
        f"{peak_mb:.0f} MB",
        f"for 100 {peaks_mb[0]:.0f} MB",
        f"{ratio:.2f}",
        "flat",
        ratio < 1.2,
    )
    report(
        "  their time and workers",
        f"{seconds:.1f} s, {workers}",
        f"{cores} cores",
        "",
        "all cores",
        workers == cores or cores == 1,
    )


def run():
    paintings, textiles = (image_files(reference_file(f"images/{name}")) for name in ("by-artist", "textiles"))
    # Every sixth painting served to choose how the mixture starts, and so is left out.
    files = textiles + [file for number, file in enumerate(paintings) if number % 6]
    from_the_same_start(files[3::32])
    beside_pylette("a 256-pixel JPEG", files)
    with tempfile.TemporaryDirectory() as name:
        for megapixels, chosen in ((1, files[1::8]), (12, files[2::20])):
            copies = [Path(name) / f"{megapixels}-{number}.jpg" for number in range(len(chosen))]
            for file, copy in zip(chosen, copies, strict=True):
                Image.fromarray(enlarged(file, megapixels)).save(copy, quality=92)
            beside_pylette(f"a {megapixels} MP JPEG", copies)
        memory(files, Path(name))
