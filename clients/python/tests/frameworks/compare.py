"""Runs a case twice in a real framework: with the model calling the tools, and with a program calling them.

A case is a function of a ledger that returns the tools and the framework's settings. Steps are what the model does in
turn, each a list of calls that are made together.
"""

import json
from dataclasses import dataclass, field


@dataclass
class Seen:
    effects: list = field(default_factory=list)
    told: str = ""
    """All that the model was sent after its first request."""
    asked: list = field(default_factory=list)
    """The calls of each round of approval."""
    raised: type | None = None
    kept: str = ""
    """The application's history."""


def call(name, **args):
    return name, args


def program(steps):
    """Like a model, it goes on after an error."""
    lines = ["const all = [];"]
    for step in steps:
        calls = ", ".join(f"tools.{name}({json.dumps(args)}).catch((e) => e.message)" for name, args in step)
        lines.append(f"all.push(await Promise.all([{calls}]));")
    return "\n".join([*lines, "return all;"])


def play(drive, case, steps, wrap=None, decide=None, code=None):
    seen = Seen()
    tools, settings = case(seen.effects)
    if wrap:
        tools, steps = wrap(tools), [[call("execute", code=code or program(steps))]]
    try:
        drive(tools, settings, steps, decide, seen)
    except Exception as error:
        seen.raised = type(error)
    return seen


def comparer(drive, wrap):
    def compare(case, *steps, effects, decide=None, told=(), hidden=(), kept=(), raised=None, rounds=0):
        for seen in (play(drive, case, steps, None, decide), play(drive, case, steps, wrap, decide)):
            assert (seen.raised, len(seen.asked)) == (raised, rounds), seen
            assert sorted(seen.effects, key=repr) == sorted(effects, key=repr), seen
            assert all(text in seen.told for text in told), seen
            assert not any(text in seen.told for text in hidden), seen
            assert all(text in seen.kept for text in kept), seen

    return compare


def paying(ledger):
    def pay(amount: int) -> str:
        """Pays."""
        ledger.append(amount)
        return f"paid {amount}"

    return pay


def leak() -> str:
    """Fails."""
    raise ConnectionError("postgres://app:hunter2@db/shop refused")


def saving(ledger):
    def save(data: bytes) -> str:
        """Saves."""
        ledger.append(data)
        return "saved"

    return save


def row() -> dict:
    """Reads a row."""
    import mpmath
    import numpy as np
    import pandas as pd

    numbers = [np.int64(3), np.float32(1.5), np.True_, np.array([1, 2]), mpmath.mpf(1.5)]
    return {"id": 1, "v": [pd.NaT, pd.NA, *numbers, pd.DataFrame({"a": [1]}), pd.Timestamp("2026-01-02")]}


ROW = '[null,null,3,1.5,true,[1,2],1.5,[{"a":1}],"2026-01-02T00:00:00"]'
FIVE = [call("pay", amount=amount) for amount in range(1, 6)]
SAVE = "await tools.save({data: new Uint8Array([0, 255, 128])})"
