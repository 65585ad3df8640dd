"""The sound check. Only a person can tell that a sound device which works is also heard."""

from labctl.job import Job
from labctl.records.events import Prompt, SoundChecked


async def check_sound(job: Job) -> None:
    """Open the sound device, and ask the operator whether they hear it. With no sound, warn them."""
    voice = job.responses.voice
    if voice is None:
        return
    problem = await voice.connect()
    await job.emit(SoundChecked(problem=problem))
    if not problem:
        voice.say("check")
        await job.operator.ask(Prompt(text="You should hear the voice now. If you do not, turn the speaker on or up."))
        return
    await job.operator.ask(
        Prompt(text=f"NO SOUND: {problem}. Connect a speaker, or be ready to speak each cue yourself.")
    )
    problem = await voice.connect()
    if not problem:  # they have connected a speaker
        await check_sound(job)
