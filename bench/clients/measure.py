"""Prints the rows for Python: the median milliseconds of an empty run, and of 100 calls in a row.

Usage: measure.py ROUNDS
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable

from pydantic_monty import Monty

from codemode import AsyncExecutor, Executor

WARM_UP = 5
VALUES = (1, 100)
JAVASCRIPT = ("return 1", "let n = 0; for (let i = 0; i < 100; i++) n = await tools.step({ n }); return n")
PYTHON = ("1", "n = 0\nfor _ in range(100):\n    n = step(n)\nn")


def step(n: int) -> int:
    return n + 1


class Awaited:
    async def step(self, n: int) -> int:
        return n + 1


async def medians(run: Callable[[str], object], programs: tuple[str, str], rounds: int) -> list[float]:
    found = []
    for code, value in zip(programs, VALUES, strict=True):
        times = []
        for _ in range(WARM_UP + rounds):
            start = time.perf_counter()
            result = run(code)
            if isinstance(result, Awaitable):
                result = await result
            times.append((time.perf_counter() - start) * 1000)
            assert getattr(result, "value", result) == value, result
        found.append(statistics.median(times[WARM_UP:]))
    return found


async def main(rounds: int) -> None:
    with Monty() as pool:

        def monty(code: str) -> object:
            with pool.checkout() as session:  # a fresh one, as each of our runs has a fresh isolate
                return session.feed_run(code, external_lookup={"step": step})

        peer = await medians(monty, PYTHON, rounds)

    def report(name: str, found: list[float]) -> None:
        cells = " | ".join(f"{ms:.2f} ({ms / base:.2f}x)" for ms, base in zip(found, peer, strict=True))
        print(f"| {name} | {cells} |")

    report("pydantic-monty", peer)
    for engine in ("quickjs", "v8"):
        with Executor(engine=engine) as blocking:
            found = await medians(lambda code: blocking.execute(code, [step]), JAVASCRIPT, rounds)
            report(f"Python client, sync, {engine}", found)
        async with AsyncExecutor(engine=engine) as waiting:
            found = await medians(lambda code: waiting.execute(code, [Awaited().step]), JAVASCRIPT, rounds)
            report(f"Python client, asyncio, {engine}", found)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
