"""What fuzz.py starts from. Each group is a list of a parser, which takes a path, and a file that it accepts."""

import asyncio
import io
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from harness import HERE
from PIL import Image, ImageCms

import labctl
from labctl.analysis.model import Model
from labctl.errors import LabError
from labctl.formats.captures_table import read_captures
from labctl.formats.images import read_image
from labctl.formats.lamp_table import read_lamp_table
from labctl.formats.panel_table import read_panel
from labctl.formats.tables import write_table
from labctl.formats.target_table import read_targets
from labctl.light import tm30
from labctl.replay import replay
from labctl.settings import read_toml
from labctl.study.config import study_model
from labctl.study.folder import create
from labctl.study.rig import Rig
from labctl.wire.learn import learn
from labctl.wire.learn_interpretations import Capture
from labctl.wire.learn_toml import as_toml
from labctl.wire.profiles import CubeProfile, MeterProfile
from labctl_drivers import codecs
from labctl_drivers.codecs.profiled import MeterCodec, acknowledgement

sys.path.append(str(HERE.parent))
from tests.support import rigs, sample_files, studies, wire_replies

AT_NM = range(380, 781, 20)


def _reference(pattern):
    folder = os.environ.get("LABCTL_REFERENCE_DATA")
    return [file.read_bytes() for file in sorted(Path(folder).glob(pattern))] if folder else []


def _saved(folder, parse, *rows):
    """As CSV, with decimal commas, and as a workbook."""
    for name in ("seed.csv", "seed.xlsx"):
        write_table(folder / name, rows[0], rows[1:])
    text = (folder / "seed.csv").read_bytes()
    files = text, text.replace(b",", b";").replace(b".", b","), (folder / "seed.xlsx").read_bytes()
    return [(parse, each) for each in files]


def spectra_tables(folder):
    curve = [0.25 + nm / 2000 for nm in AT_NM]
    by_row = [["name", "unit", *map(str, AT_NM)], *([name, "mW/m2/nm", *curve] for name in "ab")]
    by_column = [["wavelength (nm)", "a", "b"], *zip(AT_NM, curve, curve, strict=True)]
    surfaces = [["name", "specular", "weight", *map(str, AT_NM)], ["a", "SCI", 1, *curve], ["b", "SCE", 2, *curve]]
    lamp = [["channel", "drive", *map(str, AT_NM)]]
    lamp += [[n, drive, *(drive * each for each in curve)] for n in (1, 2, 3) for drive in (0, 99, 255)]
    return [
        *(seed for rows in (by_row, by_column) for seed in _saved(folder, labctl.read_spectra, *rows)),
        *_saved(folder, labctl.read_samples, *surfaces),
        *_saved(folder, read_lamp_table, *lamp),
        *((labctl.read_samples, each) for each in _reference("reference/ceramic*")),
    ]


def other_tables(folder):
    long = [["observer", "exhibit", "condition", "rating", "kind", "simulated"]]
    long += [[who, "vase", light, 4.5, "trial", False] for who in "AB" for light in "xyz"]
    grades = [["expert", "criterion", "rating"], *([who, what, "neutral"] for who in "AB" for what in "xy")]
    tables = [
        (labctl.read_ratings, long),
        (labctl.read_ratings, [["observer", "x", "y", "z"], ["A", 1, 2.5, 3], ["B", 3, 2, 1]]),
        (labctl.read_samples, [["name", "L*", "a*", "b*"], ["jade", 60.5, -20, 8], ["ink", 12, 0.5, -2]]),
        (read_panel, grades),
        (read_panel, [["expert", "harmony", "fit"], ["A", 5, 4], ["B", "acceptable", 3]]),
        (read_targets, [["name", "cct_k", "duv", "lux", "rf"], ["warm", 3000, 0.002, 200, 90]]),
    ]
    return [seed for parse, rows in tables for seed in _saved(folder, parse, *rows)]


def exchange_formats(_):
    made = {name: getattr(sample_files, name).encode() for name in ("QTX", "CXF", "CGATS")}
    lights = [getattr(sample_files, name).encode() for name in ("TM27", "ARGYLL", "SEKONIC", "UPRTEK", "OCEAN")]
    files = [*made.values(), *lights] * 3 + _reference("files/*/*")
    return [(labctl.read_spectra, each) for each in files] + [(labctl.read_samples, each) for each in made.values()]


def images(_):
    def read_small(path):
        return read_image(path, longest_side=16)

    picture = Image.fromarray(np.random.default_rng(0).integers(0, 255, (20, 24, 3), np.uint8))
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112], exif[0x8769] = 6, {0xA001: 0xFFFF}
    kinds = {"JPEG": "RGB L CMYK", "PNG": "RGBA P I;16", "TIFF": "RGB I;16 LAB CMYK", "BMP": "RGB", "GIF": "P"}
    files = _reference("images/textiles/peonies.jpg")
    for kind, modes in (kinds | {"WEBP": "RGBA", "AVIF": "RGB", "JPEG2000": "RGB"}).items():
        for mode in modes.split():
            image = picture.convert("L" if mode == "I;16" else "RGB").convert(mode)
            for more in ({"compression": "tiff_lzw"}, {"exif": exif.tobytes(), "icc_profile": profile}):
                image.save(file := io.BytesIO(), kind, **more)
                files.append(file.getvalue())
    return [(parse, each) for each in files for parse in (read_image, read_small)]


def settings(folder):
    def study(path):
        return read_toml(path, study_model())[0]

    def rig(path):
        found = read_toml(path, Rig)[0]
        return found, found.stamp, found.geometry and found.geometry.irradiance_per_reading()

    seeds = []
    for template in ("fidelity", "semantic", "sweep", "taster"):
        create(folder / template, template)
        for parse in (study, rig):
            text = (folder / template / f"{parse.__name__}.toml").read_bytes()
            seeds += [(parse, re.sub(rb"(?m)(^| )#.*", b"", text))] * 3
    create(folder, "fidelity")  # for the profiles that a rig names
    for tables in (
        rigs.lamps("enttec") | rigs.meter("binary profile") | rigs.spectrophotometer("Color i5"),
        rigs.lamps("cubes on one port") | rigs.meter("folder") | rigs.spectrophotometer("QTX folder"),
        rigs.lamps("art-net") | rigs.meter("PR-670"),
        rigs.lamps("bridged cube") | rigs.meter("specbos 1201"),
    ):
        seeds.append((rig, (studies.write_rig(folder, **tables) / "rig.toml").read_bytes()))
    return seeds


def _decoded(decode, data):
    with suppress(codecs.BadReplyError, codecs.RefusedError, codecs.TooDark, codecs.Overload):  # the drivers' to word
        return decode(data)


def profiles(_):
    def cube(path):
        profile = read_toml(path, CubeProfile)[0]
        frame = profile.frame_for([1] * (profile.channels or 3), 1)
        return _decoded(lambda data: acknowledgement(profile, frame, 1, data), b"\xaa\1\6" + frame)

    def meter(path):
        codec = MeterCodec(profile := read_toml(path, MeterProfile)[0])
        replies = (wire_replies.REPLIES[name][1] for name in ("text", "binary"))
        return codec.command(profile.measure), [_decoded(codec.spectrum, each) for each in replies]

    def captures(path):
        found = [Capture(*row) for row in read_captures(path)]
        return as_toml(learn(found), found, None, 9600, "06")

    tables = [(cube, rigs.ADDRESSED), (cube, wire_replies.ECHOING.model_dump())]
    tables += [(meter, rigs.METER), (meter, rigs.METER | rigs.BINARY)]
    seeds = [
        (parse, "".join(f"{key} = {studies.toml_value(value)}\n" for key, value in table.items()).encode())
        for parse, table in tables
    ]
    example = re.search(rb"(?s)```csv\s(.*?)```", (HERE.parent / "docs" / "learning.md").read_bytes())[1]
    return [*seeds, (captures, example)]


def replies(_):
    def decoder(name, decode):
        def parse(path):
            if (value := _decoded(decode, path.read_bytes())) is None:
                raise LabError
            return value

        parse.__name__ = name
        return parse

    return [(decoder(name, decode), wire) for name, (decode, wire, _) in wire_replies.REPLIES.items()]


def transcripts(folder):
    async def record(number, name, tables):
        async with rigs.on_bench(folder / str(number), name, tables, file := folder / f"{number}.jsonl") as (it, _, _):
            await it.connect()
            await (it.measure() if name == "meter" else it.apply([7] * 14))
            await it.close()
        return replay, file.read_bytes()

    kinds = [("meter", rigs.meter(kind)) for kind in ("PR-655", "specbos 1211", "text profile")]
    return [asyncio.run(record(number, *kind)) for number, kind in enumerate([*kinds, ("test", rigs.lamps("cube"))])]


def models(folder):
    def model(path):
        found = Model.read(path)
        scores = found.estimate(lights)
        return found, scores, found.levels(scores.score), found.merit(scores.score), found.outside(lights)

    lights = tm30.planckian(np.linspace(2700, 4200, 8)) * (1 + 0.1 * np.random.default_rng(0).random((8, 401)))
    Model.fitted(lights, np.linspace(2, 6, 8), (1, 7)).save(folder / "model.json")
    return [(model, (folder / "model.json").read_bytes())]


_ALL = spectra_tables, other_tables, exchange_formats, images, settings, profiles, replies, transcripts, models
GROUPS = {each.__name__: each for each in _ALL}
