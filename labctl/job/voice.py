"""Spoken cues. The daemon plays them, so that they go on with every terminal closed."""

import asyncio
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import miniaudio
import numpy as np

from ..errors import InputError
from ..files import read_bytes
from ..messages.cues import CUES, ESSENTIAL
from ..settings import name_unknown

VOICE_FOLDER = "voice"
BACKENDS = [each for each in miniaudio.Backend if each is not miniaudio.Backend.NULL]  # which "works" in silence
_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg")
_LIMIT_MB = 20
_LONGEST_CLIP_S = 60
_RATE_HZ = 22050
_BYTES_A_FRAME = 2
_PERIOD_MS = 20
_PERIODS_TO_DRAIN = 5
_LOST_AFTER_S = 2
_BEEPS_HZ = {"first": (660,), "second": (660, 660), "choose": (880, 1100, 1320), "adjust": (1320, 880, 1320)}
"""For a lab's voice that lacks these cues. Any other clip of theirs would tell the observer something untrue."""
_BEEP_S = 0.12
_BEEP_LEVEL = 9000
_THREAD = ThreadPoolExecutor(1, "sound")  # on Windows, a device must be closed by the thread that opened it


def _decode(file: Path) -> bytes:
    """Read a clip as mono samples at our rate. Refuse one that is too long, silent or not sound."""
    stream = read_bytes(file, _LIMIT_MB)
    samples = bytearray()
    try:
        for chunk in miniaudio.stream_memory(stream, nchannels=1, sample_rate=_RATE_HZ, frames_to_read=_RATE_HZ // 2):
            samples += chunk.tobytes()
            if len(samples) > _LONGEST_CLIP_S * _RATE_HZ * _BYTES_A_FRAME:
                raise InputError(f"{file} is over {_LONGEST_CLIP_S} s long. Cut it down to its cue.")
    except miniaudio.MiniaudioError as error:
        raise InputError(f"{file} is not WAV, FLAC, MP3 or Ogg Vorbis sound. Save it as WAV.") from error
    if not any(samples):
        raise InputError(f"{file} is silent. Record it again.")
    return bytes(samples)


def _beeps(pitches_hz: tuple[int, ...]) -> bytes:
    """Make a short tone at each pitch, with a silence as long after each."""
    time_s = np.arange(round(_BEEP_S * _RATE_HZ)) / _RATE_HZ
    envelope = _BEEP_LEVEL * np.hanning(len(time_s))
    tones = envelope * np.sin(2 * np.pi * np.outer(pitches_hz, time_s))
    return np.hstack([tones, np.zeros_like(tones)]).astype(np.int16).tobytes()


def _read_clips(folder: Path) -> dict[str, bytes]:
    """Read a folder's clips, by cue. Beeps, or the clip for opening the eyes, stand in for some that are missing."""
    clips = {}
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() not in _SUFFIXES or file.name.startswith("."):
            continue
        cue = file.stem.lower()
        if cue not in CUES:
            raise InputError(f"{file}: {name_unknown('cue', cue, CUES)}")
        if cue in clips:
            raise InputError(f"{folder} has two clips for {cue!r}. Remove one.")
        clips[cue] = _decode(file)
    if missing := [cue for cue in ESSENTIAL if cue not in clips]:
        raise InputError(f"{folder} has no clip for {', '.join(missing)}. Add {missing[0]}.wav, or remove the folder.")
    for cue in ("check", "compare", "look", "surround", "pause", "stop"):  # or the observer may sit with eyes shut
        clips.setdefault(cue, clips["open"])
    for cue, pitches_hz in _BEEPS_HZ.items():
        clips.setdefault(cue, _beeps(pitches_hz))
    return clips


class Voice:
    """The cues' clips and the device that plays them. Making one belongs in a thread.

    A lab's clips replace all of ours, so that no session mixes two languages.
    """

    def __init__(self, study: Path) -> None:
        self.is_own = (study / VOICE_FOLDER).is_dir()
        self._clips = _read_clips(study / VOICE_FOLDER if self.is_own else Path(__file__).with_name("clips"))
        self._device: miniaudio.PlaybackDevice | None = None
        self._next_clip: deque[bytes] = deque(maxlen=1)
        self._fed_at_s = 0.0
        self._quiet_at_s = 0.0

    async def connect(self) -> str:
        """Open the device, and return why there is no sound, if so. It stays open, so that a cue starts at once."""
        await self.close()
        try:
            self._device = await asyncio.get_running_loop().run_in_executor(_THREAD, self._start)
        except miniaudio.MiniaudioError:
            return "this computer has no working sound output"
        self._fed_at_s = perf_counter()
        return ""

    def _start(self) -> miniaudio.PlaybackDevice:
        device = miniaudio.PlaybackDevice(
            nchannels=1, sample_rate=_RATE_HZ, buffersize_msec=_PERIOD_MS, backends=BACKENDS, app_name="labctl"
        )
        feed = self._feed()
        next(feed)
        device.start(feed)
        return device

    def _feed(self) -> Generator[bytes, int, None]:
        """Yield as many frames as the device asks for, in its thread. It fills up a short answer with silence."""
        unplayed = memoryview(b"")
        frames = yield b""
        while True:
            self._fed_at_s = perf_counter()
            if self._next_clip:
                unplayed = memoryview(self._next_clip.pop())
            size = frames * _BYTES_A_FRAME
            frames = yield bytes(unplayed[:size])
            unplayed = unplayed[size:]

    @property
    def is_lost(self) -> bool:
        """Whether a device that worked has stopped asking for sound, as one that was unplugged does."""
        return self._device is not None and perf_counter() - self._fed_at_s > _LOST_AFTER_S

    def say(self, cue: str) -> None:
        """Play a cue at once, in place of whatever is being said."""
        clip = self._clips.get(cue)
        if self._device is not None and clip:
            self._next_clip.append(clip)
            clip_s = len(clip) / _BYTES_A_FRAME / _RATE_HZ
            self._quiet_at_s = perf_counter() + clip_s + _PERIODS_TO_DRAIN * _PERIOD_MS / 1000

    async def close(self) -> None:
        """Close the device, after the last cue has been heard."""
        if self._device is not None:
            device = self._device
            self._device = None
            await asyncio.sleep(self._quiet_at_s - perf_counter())
            await asyncio.get_running_loop().run_in_executor(_THREAD, device.close)
