"""Spoken cues. The daemon plays them, so that they go on with every terminal closed."""

import asyncio
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import miniaudio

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
_LOST_AFTER_S = 2
_THREAD = ThreadPoolExecutor(1, "sound")  # on Windows, a device must be closed by the thread that opened it


def _decode(file: Path) -> bytes:
    stream, samples = read_bytes(file, _LIMIT_MB), bytearray()
    try:
        for second in miniaudio.stream_memory(stream, nchannels=1, sample_rate=_RATE_HZ, frames_to_read=_RATE_HZ // 2):
            samples += second.tobytes()
            if len(samples) > _LONGEST_CLIP_S * _RATE_HZ * _BYTES_A_FRAME:
                raise InputError(f"{file} is over {_LONGEST_CLIP_S} s long. Cut it down to its cue.")
    except miniaudio.MiniaudioError as error:
        raise InputError(f"{file} is not WAV, FLAC, MP3 or Ogg Vorbis sound. Save it as WAV.") from error
    if not any(samples):
        raise InputError(f"{file} is silent. Record it again.")
    return bytes(samples)


def _read_clips(folder: Path) -> dict[str, bytes]:
    clips = {}
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith("."):
            if (cue := file.stem.lower()) not in CUES:
                raise InputError(f"{file}: {name_unknown('cue', cue, CUES)}")
            if cue in clips:
                raise InputError(f"{folder} has two clips for {cue!r}. Remove one.")
            clips[cue] = _decode(file)
    if missing := [cue for cue in ESSENTIAL if cue not in clips]:
        raise InputError(f"{folder} has no clip for {', '.join(missing)}. Add {missing[0]}.wav, or remove the folder.")
    clips.setdefault("check", clips["open"])
    clips.setdefault("compare", clips["open"])
    for cue in ("surround", "pause", "stop"):  # or the observer would sit on with eyes shut
        clips.setdefault(cue, clips["open"])
    return clips


class Voice:
    """A lab's clips replace all of ours, so that no session mixes two languages. Making one belongs in a thread."""

    def __init__(self, study: Path) -> None:
        self.is_own = (study / VOICE_FOLDER).is_dir()
        self._clips = _read_clips(study / VOICE_FOLDER if self.is_own else Path(__file__).with_name("clips"))
        self._device: miniaudio.PlaybackDevice | None = None
        self._next: deque[bytes] = deque(maxlen=1)
        self._fed_at_s = self._quiet_at_s = 0.0

    async def connect(self) -> str:
        """Return why there is no sound, or nothing. The device then stays open, so that a cue starts at once."""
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
        next(feed := self._feed())
        device.start(feed)
        return device

    def _feed(self) -> Generator[bytes, int, None]:
        """It runs in the device's thread, which fills up with silence."""
        rest, frames = memoryview(b""), (yield b"")
        while True:
            self._fed_at_s, size = perf_counter(), frames * _BYTES_A_FRAME
            rest = memoryview(self._next.pop()) if self._next else rest
            frames, rest = (yield bytes(rest[:size])), rest[size:]

    @property
    def is_lost(self) -> bool:
        """Whether a device that worked has stopped asking for sound, as one that was unplugged does."""
        return self._device is not None and perf_counter() - self._fed_at_s > _LOST_AFTER_S

    def say(self, cue: str) -> None:
        """At once, over whatever is being said."""
        if self._device is not None and (clip := self._clips.get(cue)):
            self._next.append(clip)
            self._quiet_at_s = perf_counter() + len(clip) / _BYTES_A_FRAME / _RATE_HZ + 5 * _PERIOD_MS / 1000

    async def close(self) -> None:
        """After the last cue has been heard."""
        if self._device is not None:
            device, self._device = self._device, None
            await asyncio.sleep(self._quiet_at_s - perf_counter())
            await asyncio.get_running_loop().run_in_executor(_THREAD, device.close)
