"""Start a sweep over your own points from asyncio, and follow its events.

labctl init bench
python follow_a_sweep.py bench
"""

import asyncio
import sys

import labctl


async def main(study: str) -> None:
    async with labctl.connect_async(study) as lab:
        run = await lab.start("sweep", points=[[drive] * 14 for drive in (50, 100, 200)])
        async for event in lab.events(run):
            if event["type"] == "prompt" and not (await lab.status())["simulated"]:
                await asyncio.to_thread(input, f"{event['text']} Then press Enter.")
                await lab.confirm(event["id"], run)
            elif event["type"] == "sweep_reading":
                print(f"point {event['point']} is read, at {event['time_s']:.0f} s")
        result = await lab.wait(run)
        print("SIMULATED table:" if result["simulated"] else "Table:", result["table"])


asyncio.run(main(sys.argv[1]))
