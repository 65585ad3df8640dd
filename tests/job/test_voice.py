"""Cues go through miniaudio to its null device, which takes sound at the pace of a real one."""

import asyncio
import wave

import miniaudio
import numpy as np
import pytest

import labctl
from labctl.errors import InputError
from labctl.job import voice
from labctl.messages.cues import CUES, ESSENTIAL
from tests.support.lab import play
from tests.support.studies import make_brief

TONES_HZ = {"close": 400, "open": 800, "rate": 1200, "break": 1600, "check": 2000, "stop": 2400}


def write_tone(path, hz, duration_s=0.04):
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 48000, 0, "NONE", ""))
        tone = 9000 * np.sin(2 * np.pi * hz * np.arange(48000 * duration_s) / 48000)
        file.writeframes(np.repeat(tone, 2).astype("<i2").tobytes())


@pytest.fixture
def played(monkeypatch):
    """Each buffer of sound that the device took."""
    buffers, convert = [], miniaudio._bytes_from_generator_samples

    def listen(samples):
        buffers.append(np.frombuffer(samples, np.int16))
        return convert(samples)

    monkeypatch.setattr(voice, "BACKENDS", [miniaudio.Backend.NULL])
    monkeypatch.setattr(miniaudio, "_bytes_from_generator_samples", listen)
    return buffers


@pytest.fixture
def spoken(tuned):
    for cue, hz in TONES_HZ.items():
        write_tone(tuned / "voice" / f"{cue.capitalize()}.WAV", hz)
    return make_brief(tuned, voice=True, rest_s=0.2, view_s=0.2, rate_s=0.2)


def test_every_cue_ships_as_a_short_clip_that_starts_at_once(tmp_path):
    clips = voice.Voice(tmp_path)._clips
    assert clips.keys() == CUES.keys()
    for cue, clip in clips.items():
        level = np.abs(np.frombuffer(clip, np.int16))
        assert (level > 1000).argmax() / 22050 < 0.12
        assert 0.5 < len(level) / 22050 < (1.5 if cue in ESSENTIAL else 4)


def test_a_labs_own_clips_are_heard_in_the_order_of_the_phases(spoken, played):
    async def on_event(lab, event):
        if event["type"] == "prompt":
            await asyncio.sleep(0.15)
        if (event.get("phase"), event.get("trial")) == ("rate", 2):
            await asyncio.sleep(0.12)
            await lab.stop()

    play(spoken, on_event, speed=1)
    pitches_hz = [np.abs(np.fft.rfft(each, 22050)).argmax() for each in played if len(each) > 200]
    heard = [min(TONES_HZ, key=lambda cue: abs(TONES_HZ[cue] - hz)) for hz in pitches_hz]
    changes = [cue for cue, before in zip(heard, [None, *heard], strict=False) if cue != before]
    assert changes == ["check", *["close", "open", "rate"] * 2, "stop"]


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_session_says_when_it_has_no_sound(spoken, played, monkeypatch, when):
    monkeypatch.setattr(voice, "_LOST_AFTER_S", 0.3)
    absent, story = [miniaudio.Backend.WEBAUDIO], []
    if when == "before":
        monkeypatch.setattr(voice, "BACKENDS", absent)

    async def on_event(lab, event):
        story.append(event.get("text") or event.get("phase"))
        if when == "during" and (event.get("phase"), event.get("trial")) == ("rest", 1):
            monkeypatch.setattr(voice, "BACKENDS", absent)
            lab.job.responses.voice._device.stop()
        if event.get("trial") == 2:
            await lab.stop()

    play(spoken, on_event, speed=1)
    story = [each.split(":")[0].split(". C")[0] for each in story if each]
    if when == "before":
        assert story[0] == "NO SOUND"
    else:
        assert story[story.index("rate") :][:4] == ["rate", "PAUSED. The sound has stopped", "NO SOUND", "rest"]
    assert labctl.load(spoken)[-1].tables["phases"]["trial"].max() == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "Rate.WAV").unlink(), "no clip for rate"),
        (lambda folder: write_tone(folder / "brake.wav", 400), "Did you mean 'break'"),
        (lambda folder: write_tone(folder / "Open.WAV", 0), "is silent"),
        (lambda folder: write_tone(folder / "Open.WAV", 400, 61), "over 60 s"),
        (lambda folder: write_tone(folder / "open.flac", 400), "two clips"),
        (lambda folder: (folder / "end.mp3").write_text("text"), "Save it as WAV"),
    ],
)
def test_a_faulty_clip_is_named_before_the_session_starts(spoken, change, message):
    change(spoken / "voice")
    with pytest.raises(InputError, match=message):
        play(spoken, None)
    assert len([*(spoken / "runs").iterdir()]) == 3


def test_a_labs_voice_without_the_cues_of_a_choice_gets_beeps_that_can_be_counted(tmp_path):
    for cue, hz in TONES_HZ.items():
        write_tone(tmp_path / "voice" / f"{cue}.wav", hz)
    clips = voice.Voice(tmp_path)._clips
    for cue, beeps in {"first": 1, "second": 2, "choose": 3}.items():
        loud = np.flatnonzero(np.abs(np.frombuffer(clips[cue], np.int16)) > 1000)
        assert 1 + np.sum(np.diff(loud) > 1000) == beeps
    assert clips["look"] == clips["open"]
