"""Reading images as upright sRGB, and designers' masks as regions."""

import itertools
import struct
import zlib
from contextlib import suppress

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from labctl.errors import InputError
from labctl.formats import images
from labctl.formats.images import image_files, read_image
from labctl.imaging.regions import BACKGROUND, OUTLINE, paint, read_regions

D50 = colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"]["D50"]
PATCHES = np.array([[[200, 80, 70], [90, 150, 90], [70, 90, 180]], [[128, 128, 128], [255, 255, 255], [0, 0, 0]]], "u1")


def saved(path, image, **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return path


def fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(65536 * value) for value in values))


def icc(kind, space, connection, **tags):
    """A version 2 profile, laid out as ICC.1 says."""
    tags["wtpt"], table, body = b"XYZ " + bytes(4) + fixed(0.9642, 1, 0.8249), b"", b""
    for name, content in tags.items():
        table += name.encode() + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI", 132 + len(table + body), 0x02100000) + kind + space + connection + bytes(12) + b"acsp"
    return (header.ljust(68, b"\0") + tags["wtpt"][8:]).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def gamma(value):
    return b"curv" + struct.pack(">4xIH", 1, round(256 * value))


def adobe_rgb():
    primaries = colour.RGB_to_XYZ(np.eye(3), "Adobe RGB (1998)", D50, "Bradford")
    tags = {f"{name}XYZ": b"XYZ " + bytes(4) + fixed(*xyz) for name, xyz in zip("rgb", primaries, strict=True)}
    return icc(b"mntr", b"RGB ", b"XYZ ", **tags, **{f"{name}TRC": gamma(563 / 256) for name in "rgb"})


def icc_lab(rgb):
    return colour.XYZ_to_Lab(colour.sRGB_to_XYZ(np.asarray(rgb) / 255, D50, "Bradford"), D50)


def png(path, width, height, depth, kind, rows):
    def chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))
    return path


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
def test_every_exif_orientation_comes_out_upright(tmp_path, suffix):
    upright = PATCHES.repeat(16, 0).repeat(16, 1)
    turned = upright.transpose(1, 0, 2)
    # Where the stored first row and first column belong, in the order of the EXIF standard's table.
    stored = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]]
    stored += [turned, turned[::-1], turned[::-1, ::-1], turned[:, ::-1]]
    for orientation, pixels in enumerate(stored, 1):
        (exif := Image.Exif())[0x0112] = orientation
        found = read_image(saved(tmp_path / f"a.{suffix}", pixels, exif=exif, lossless=True)).rgb
        assert found[8::16, 8::16] == pytest.approx(PATCHES.astype(int), abs=4), orientation


def test_a_profile_is_applied_and_transparency_kept(tmp_path):
    alpha = np.array([[255, 0, 100], [255, 255, 255]], "u1")
    found = read_image(saved(tmp_path / "a.png", np.dstack([PATCHES, alpha]), icc_profile=adobe_rgb()))
    expected = colour.RGB_to_RGB(PATCHES / 255, "Adobe RGB (1998)", "sRGB", None, True, True)
    assert found.rgb == pytest.approx(255 * expected, abs=1.5)
    assert np.array_equal(found.alpha, alpha)


def test_a_cameras_adobe_rgb_is_known_by_its_exif(tmp_path):
    (exif := Image.Exif())[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    found = read_image(saved(tmp_path / "a.jpg", PATCHES.repeat(16, 0).repeat(16, 1), exif=exif, quality=100)).rgb
    expected = colour.RGB_to_RGB(PATCHES / 255, "Adobe RGB (1998)", "sRGB", None, True, True)
    assert found[8::16, 8::16] == pytest.approx(255 * expected, abs=2)


def test_grey_follows_its_own_profile(tmp_path):
    levels, profile = np.array([[0, 10, 64, 128, 255]], "u1"), icc(b"mntr", b"GRAY", b"XYZ ", kTRC=gamma(1))
    expected = 255 * colour.cctf_encoding(levels / 255, "sRGB")
    for pixels in (levels, levels * np.uint16(257)):
        found = read_image(saved(tmp_path / "a.tif", pixels, icc_profile=profile)).rgb
        assert found == pytest.approx(np.dstack([expected] * 3), abs=1)


@pytest.mark.parametrize("suffix", ["tif", "jpg"])
def test_cmyk_follows_its_profile_and_warns_without_one(tmp_path, suffix, caplog):
    inks = {(0, 0, 0, 0): (255, 255, 255), (1, 0, 0, 0): (40, 160, 220), (0, 1, 0, 0): (215, 40, 130)}
    corners = [icc_lab(inks.get(corner, (0, 0, 0))) for corner in itertools.product((0, 1), repeat=4)]
    grid, ramp = np.rint(np.array(corners) * (2.55, 1, 1) + (0, 128, 128)).astype("u1"), bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + fixed(*np.eye(3).ravel()) + 4 * ramp + grid.tobytes() + 3 * ramp
    for ink, rgb in inks.items():
        image = Image.new("CMYK", (8, 8), tuple(255 * each for each in ink))
        file = saved(tmp_path / f"a.{suffix}", image, icc_profile=icc(b"prtr", b"CMYK", b"Lab ", A2B0=table))
        assert read_image(file).rgb[0, 0].tolist() == pytest.approx(rgb, abs=6)
    assert not caplog.text
    assert read_image(saved(tmp_path / f"bare.{suffix}", image)).rgb[0, 0].tolist() == [255, 0, 255]
    assert f"bare.{suffix} is CMYK with no colour profile" in caplog.text


def test_a_cielab_tiff(tmp_path):
    encoded = np.rint(icc_lab(PATCHES) * (2.55, 1, 1) + (0, 128, 128)).astype("u1")
    image = Image.merge("LAB", [Image.fromarray(plane) for plane in np.moveaxis(encoded, -1, 0)])
    assert read_image(saved(tmp_path / "a.tif", image)).rgb.astype(int) == pytest.approx(PATCHES.astype(int), abs=5)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    deep = np.array([[0, 257, 128 * 257, 65535]], "u2")
    for name, pixels in (("a.png", deep), ("a.tif", deep), ("big-endian.tif", deep.astype(">u2"))):
        assert read_image(saved(tmp_path / name, pixels)).rgb[0, :, 1].tolist() == [0, 1, 128, 255]
    assert read_image(saved(tmp_path / "clear.png", deep, transparency=257)).alpha.tolist() == [[255, 0, 255, 255]]
    white_is_zero = saved(tmp_path / "negative.tif", deep, tiffinfo={262: 0})
    assert read_image(white_is_zero).rgb[0, :, 0].tolist() == [255, 254, 127, 0]
    coloured = png(tmp_path / "rgb.png", 1, 1, 16, 2, b"\0" + struct.pack(">3H", 200 * 257, 80 * 257, 70 * 257))
    assert read_image(coloured).rgb.tolist() == [[[200, 80, 70]]]


def test_a_tiff_with_a_plane_of_sixteen_bits_for_each_channel(tmp_path):
    # Each tag's count, and its value or offset. The bits, and the planes' offsets and lengths, follow at byte 122.
    tags = {256: (1, 3), 257: (1, 2), 258: (3, 122), 259: (1, 1), 262: (1, 2), 273: (3, 128), 277: (1, 3)}
    tags |= {279: (3, 134), 284: (1, 2)}
    entries = b"".join(struct.pack("<HHII", tag, 3, *rest) for tag, rest in tags.items())
    lists = struct.pack("<9H", 16, 16, 16, 140, 152, 164, 12, 12, 12)
    planes = (PATCHES.transpose(2, 0, 1).astype("<u2") << 8).tobytes()
    (tmp_path / "a.tif").write_bytes(b"II*\0" + struct.pack("<IH", 8, 9) + entries + bytes(4) + lists + planes)
    assert np.array_equal(read_image(tmp_path / "a.tif").rgb, PATCHES)


def test_indexed_bilevel_and_opaque_files(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "_STRIP_PIXELS", 3)
    indexed = Image.fromarray(np.arange(6, dtype="u1").reshape(2, 3))
    indexed.putpalette(PATCHES.tobytes())
    for name in ("a.png", "a.gif"):
        found = read_image(saved(tmp_path / name, indexed, transparency=4))
        assert np.array_equal(found.rgb, PATCHES)
        assert found.alpha.tolist() == [[255, 255, 255], [255, 0, 255]]
    assert read_image(saved(tmp_path / "b.png", np.array([[True, False]]))).rgb.tolist() == [[[255] * 3, [0] * 3]]
    assert read_image(saved(tmp_path / "c.png", indexed.convert("RGBA"))).alpha is None


def test_shrinking_keeps_the_shape_and_takes_no_colour_from_clear_pixels(tmp_path):
    pixels = np.zeros((100, 300, 4), "u1")
    pixels[:, :151] = (200, 80, 70, 255)
    found = read_image(saved(tmp_path / "a.png", pixels), longest_side=30)
    assert found.rgb.shape == (10, 30, 3)
    assert np.abs(found.rgb[found.alpha > 100] - np.array([200, 80, 70])).max() <= 3
    assert read_image(tmp_path / "a.png", longest_side=999).rgb.shape == (100, 300, 3)


def test_what_cannot_be_read_is_named_with_its_cause(tmp_path):
    whole = saved(tmp_path / "whole.jpg", np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="u1"))
    (tmp_path / "cut.jpg").write_bytes(whole.read_bytes()[:1500])
    (tmp_path / "words.png").write_text("not an image")
    saved(tmp_path / "float.tif", np.ones((2, 2), "f4"))
    saved(tmp_path / "profile.png", PATCHES, icc_profile=adobe_rgb()[:140])
    png(tmp_path / "large.png", 13_300, 13_300, 8, 0, b"")
    png(tmp_path / "vast.png", 99_000, 99_000, 8, 0, b"")
    causes = {"cut.jpg": "truncated", "words.png": "no image", "float.tif": "32-bit", "profile.png": "colour profile"}
    for name, cause in (causes | {"large.png": "175 mega", "vast.png": "175 mega", "absent.png": "No such"}).items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["png", "jpg", "tif", "gif", "bmp", "webp"]), st.floats(0, 0.999), st.binary(max_size=2))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, suffix, where, damage):
    (exif := Image.Exif())[0x0112] = 6
    content = (file := saved(tmp_path_factory.getbasetemp() / f"damaged.{suffix}", PATCHES, exif=exif)).read_bytes()
    at = int(where * len(content))
    file.write_bytes(content[:at] + (damage and damage + content[at + len(damage) :]))
    with suppress(InputError):
        assert read_image(file).rgb.shape[2] == 3


def test_a_damaged_pointer_to_exif_is_refused(tmp_path):
    content = (file := saved(tmp_path / "scan.tif", PATCHES, tiffinfo={0x8769: {0xA001: 1}})).read_bytes()
    one_long, countless = struct.pack("<HHI", 0x8769, 4, 1), struct.pack("<HHI", 0x8769, 4, 2**31)
    file.write_bytes(content.replace(one_long, countless))
    with pytest.raises(InputError, match="cannot be read"):
        read_image(file)


def test_a_folders_images_are_found_at_any_depth(tmp_path, caplog):
    for name in ("b.JPG", "b.CR2", "e.HEIC", "a/c.tiff", "notes.txt", "._b.JPG", ".cache/d.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / "a/c.tiff", tmp_path / "b.JPG"]
    assert "1 in all, such as e.HEIC" in caplog.text


BODY, SLEEVE, BELT, BADGE = (220, 60, 60), (60, 90, 220), (128, 128, 128), (255, 255, 255)


def design(outline=None, ground="white"):
    """Drawn at three times its size, for soft edges. Its regions have 44,400, 24,000, 6,000 and 3,600 pixels."""
    image = Image.new("RGBA", (1200, 1200), ground)
    boxes = [(BODY, 100, 50, 300, 320), (SLEEVE, 20, 50, 100, 200), (SLEEVE, 300, 50, 380, 200)]
    for fill, *box in [*boxes, (BELT, 100, 200, 300, 230), (BADGE, 170, 100, 230, 160)]:
        ImageDraw.Draw(image).rectangle([3 * edge + 1 for edge in box], fill, outline, 5)
    return image.resize((400, 400), Image.Resampling.LANCZOS)


@pytest.mark.parametrize("outline", [None, "black"])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "clear.png"])
def test_a_design_has_its_regions_whatever_its_edges(tmp_path, name, outline):
    image = design(outline, (0, 0, 0, 0)) if name == "clear.png" else design(outline).convert("RGB")
    regions = read_regions(saved(tmp_path / name, image, quality=70))
    assert regions.mask_rgb == pytest.approx(np.array([BODY, SLEEVE, BELT, BADGE]), abs=3)
    assert regions.shares == pytest.approx(np.array([44_400, 24_000, 6000, 3600]) / 78_000, abs=0.01)
    assert regions.labels[[5, 80, 80, 130], [5, 50, 350, 200]].tolist() == [BACKGROUND, 1, 1, 3]
    assert (regions.labels[321 - 2, 200] == OUTLINE) == bool(outline)
    painted = paint(regions, [[1, 2, 3], [4.4, 5, 5.6]])
    assert painted[[5, 300, 80, 215], [5, 200, 50, 200]].tolist() == [[255] * 3, [1, 2, 3], [4, 5, 6], [1, 2, 3]]


def test_narrow_piping_is_a_region(tmp_path):
    pixels = np.full((1000, 500, 3), BODY, "u1")
    pixels[:, 100:104] = (250, 220, 40)
    assert read_regions(saved(tmp_path / "a.png", pixels)).shares.tolist() == [0.992, 0.008]


def test_what_is_no_mask_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="u1")
    for pixels, cause in ((noise, "not a mask"), (np.full_like(noise, 255), "all white")):
        with pytest.raises(InputError, match=cause):
            read_regions(saved(tmp_path / "a.png", pixels))
