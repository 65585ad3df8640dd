import shutil

import numpy as np
import pytest

from labctl.errors import InputError
from labctl.spectrum import GRID_NM, Spectrum
from labctl.study.folder import create, read_rig, read_setup
from tests.support.studies import edit, set_keys

CUBE = "profiles/simulated-cube.toml"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "study.toml",
            "\nview_s =",
            "\nview_secs =",
            "study.toml: session: unknown key 'view_secs'. Did you mean 'view_s'",
        ),
        ("study.toml", "[tolerance]", "[Tolerance]", "Did you mean 'tolerance'"),
        ("study.toml", "[scale]", "[tune]\nattemps = 3\n[scale]", "tune: unknown key 'attemps'"),
        ("study.toml", "lux = 50\n", "", "lights.lux: is missing"),
        ("study.toml", "lux = 50\n", 'lux = "50"\n', "lights.lux: should be a valid number"),
        ("study.toml", "lux = 50\n", "lux = nan\n", "lights.lux: should be a finite number"),
        ("study.toml", "lux = 50\n", "lux = 50,5\n", "decimal point"),
        ("study.toml", "lux = 50\n", "lux = 100\n", "Lower lights.lux, or raise max_lux"),
        ("study.toml", "rest_s = 5", "rest_s = 1", "switch_after_s below rest_s"),
        ("study.toml", "repeats = 1", "repeats = 7", "more than the 6 conditions"),
        ("study.toml", '"cool"', '"INK"', "same name"),
        ("study.toml", "rf = [65, 100]", "rf = [100, 65]", r"lights.rf: should be \[lowest, highest\]"),
        ("study.toml", "per_cct = 3", "per_cct = " + "[" * 5000, "too deeply"),
        ("rig.toml", "channels", "chanels", "rig.toml: cabinets.test: unknown key 'chanels'"),
        ("rig.toml", '"ledcube"', '"LedCube"', "Did you mean 'ledcube'"),
        ("rig.toml", "seed =", "sead =", "simulator: unknown key 'sead'"),
        ("rig.toml", "tile_radiance_factor =", "# ", "no lux without the white tile"),
        ("rig.toml", "factor = 0.98", "factor = 98", "fraction like 0.98"),
        ("rig.toml", 'port = "simulator"', 'port = "COM3"', "simulator's own invention, and must not be sent to COM3"),
        ("rig.toml", "simulated-meter", "absent", "absent.toml cannot be read"),
        (CUBE, "53 49 4D", "5G", "simulated-cube.toml: frame: '5g' is neither bytes"),
        (CUBE, "level_bytes = 2", "level_bytes = 1", "does not fit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_fix(study, file, old, new, message):
    edit(study / file, old, new)
    with pytest.raises(InputError, match=message):
        read_setup(study)


def test_both_files_are_judged_at_once(study):
    set_keys(study / "study.toml", view_s=-1)
    set_keys(study / "rig.toml", max_drive=0)
    with pytest.raises(InputError, match=r"(?s)view_s.*max_drive"):
        read_setup(study)


def test_a_file_from_notepad_is_the_same_study(study):
    before, path = read_setup(study).study, study / "study.toml"
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert read_setup(study).study == before


def test_real_and_simulated_instruments_do_not_mix(study):
    set_keys(study / CUBE, simulated=False)
    edit(study / "rig.toml", '"ledcube"\nport = "simulator"', '"ledcube"\nport = "COM3"')
    with pytest.raises(InputError, match="only meter has port"):
        read_rig(study)


def test_a_rig_is_known_by_what_affects_its_light(study, tmp_path):
    stamp = read_rig(study).stamp
    set_keys(study / "rig.toml", name="Renamed", warm_up_s=5)
    set_keys(study / CUBE, timeout_s=9)
    assert read_rig(shutil.copytree(study, tmp_path / "moved")).stamp == stamp
    set_keys(study / "rig.toml", tile_radiance_factor=0.9)
    assert read_rig(study).stamp != stamp


def test_radiance_off_a_tile_is_pi_l_over_r(study):
    set_keys(study / "rig.toml", tile_radiance_factor=[[380, 0.8], [780, 1.0]])
    irradiance = read_rig(study).geometry.irradiance(Spectrum(GRID_NM, np.ones(401), "radiance"))
    assert irradiance[[0, 200, 400]] == pytest.approx([np.pi / 0.8, np.pi / 0.9, np.pi])


def test_init_never_overwrites_a_study(study):
    before = (study / "study.toml").read_bytes()
    with pytest.raises(InputError, match="overwrites nothing"):
        create(study, "fidelity")
    assert (study / "study.toml").read_bytes() == before


@pytest.mark.parametrize(
    ("template", "name", "key", "value", "most"),
    [
        ("fidelity", "study.toml", "cct_k", [*range(3000, 3021)], 20),
        ("fidelity", "study.toml", "per_cct", 101, 100),
        ("semantic", "study.toml", "count", 5001, 5000),
        ("fidelity", "rig.toml", "channels", 65, 64),
        ("fidelity", "rig.toml", "max_drive", 65536, 65535),
    ],
)
def test_a_setting_past_its_limit_is_refused(tmp_path, template, name, key, value, most):
    create(tmp_path, template)
    set_keys(tmp_path / name, **{key: value})
    with pytest.raises(InputError, match=rf"{key}: .* {most}\b"):
        read_setup(tmp_path)


def test_a_sweep_has_no_more_axes_than_a_lamp_can_have_channels(tmp_path):
    create(tmp_path, "sweep")
    study = tmp_path / "study.toml"
    axes = "".join(f"{{channel = {channel}, drives = [1, 2]}}," for channel in range(4, 67))
    study.write_text(study.read_text("utf-8").replace("axes = [", f"axes = [{axes}"), "utf-8")
    with pytest.raises(InputError, match="axes: is over the limit of 64 items"):
        read_setup(tmp_path)


def test_only_the_first_unknown_keys_are_named(tmp_path):
    (tmp_path / "rig.toml").write_text("".join(f"key{number} = 1\n" for number in range(1000)))
    with pytest.raises(InputError) as refusal:
        read_rig(tmp_path)
    assert str(refusal.value).count("unknown key") == 5


DIGITS = "9" * 5000


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("study.toml", "per_cct = 3", f"per_cct = {DIGITS}", "study.toml holds a number with thousands of digits"),
        ("rig.toml", "radiance_factor = 0.98", f"radiance_factor = {DIGITS[:400]}", "should be a fraction"),
    ],
    ids=range(2),
)
def test_a_setting_with_endless_digits_is_named(study, name, old, new, cause):
    edit(study / name, old, new)
    with pytest.raises(InputError, match=cause):
        read_setup(study)
