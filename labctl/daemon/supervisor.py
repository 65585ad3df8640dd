"""Watching a running job for stalls, and for an exhibit that stays lit while no one attends to it."""

import asyncio
from collections.abc import Callable

from ..job.context import UNATTENDED_LIMIT_S, Job

_LOOK_EVERY_S = 0.25
_LEAST_REAL_WAIT_S = 5  # so that a person can answer a prompt in a rehearsal at any speed


async def supervise(job: Job, stop: Callable[[str], None]) -> None:
    """Look for stalls, and darken an exhibit that is lit while the job waits too long. Run until cancelled.

    A job that cannot go dark and carry on later is stopped.
    """
    if job.clock.jumps:
        return
    limit_s = max(UNATTENDED_LIMIT_S, _LEAST_REAL_WAIT_S * job.clock.speed)
    awaited = None
    since_s = 0.0
    while True:
        job.stalls.poll()
        now_awaited = _open_ended_wait(job)
        if now_awaited != awaited:
            awaited = now_awaited
            since_s = job.clock.now_s()
        if awaited and job.lamps.is_exhibit_lit and job.clock.now_s() - since_s > limit_s:
            since_s = job.clock.now_s()
            cause = f"An exhibit was lit for {limit_s / 60:.0f} min while no one attended to it."
            if job.on_unattended:
                await job.on_unattended(cause)
            else:
                stop(cause)
        await asyncio.sleep(_LOOK_EVERY_S)


def _open_ended_wait(job: Job) -> object:
    """Give what the job waits for with no deadline: a lost instrument, a prompt or a self-paced rating. Or None."""
    if job.reconnector.trouble:
        return "an instrument"
    return job.operator.open_prompt or job.responses.self_paced_cue
