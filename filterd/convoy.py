"""Takes the messages that arrive together through each plugin together.

One scan runs more code than a processor's caches hold. A plugin that has just run for one message is much
faster for the next, so the busier a worker is, the less each message costs. Nobody waits for a clock.
"""

import asyncio
import time

PATIENCE = 20  # turns of the event loop; a scan takes one for each hook that it calls
WAIT_ALONE, WAIT_FOR_EACH = 0.0005, 0.002  # seconds that a scan may spend in keeping step


class Convoy:
    def __init__(self) -> None:
        self._under_way = 0  # scans that go on at the loop's next turn, and so not those that wait for DNS

    async def join(self) -> None:
        """Lets the convoy ahead finish, and then the others who waited for it set out."""
        for _ in range(PATIENCE):
            if not self._under_way:
                break
            await asyncio.sleep(0)
        await asyncio.sleep(0)

    async def keep_step(self, waited: float) -> float:
        """Lets the others catch up, and returns the seconds that this took."""
        if waited > WAIT_ALONE + WAIT_FOR_EACH * self._under_way:  # the turns go to other work: large mail
            return 0.0
        started = time.perf_counter()
        self._under_way += 1
        try:
            await asyncio.sleep(0)
        finally:
            self._under_way -= 1
        return time.perf_counter() - started
