"""Times 100 calls in a row from each client, here and in the last release.

They take turns, each round in a new process. Usage: release.py RELEASED_TREE ROUNDS
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

CODE = "let n = 0; for (let i = 0; i < 100; i++) n = await tools.step({ n }); return n"

# Each prints the median milliseconds of its last 20 runs.
PYTHON = """
import statistics, sys, time
sys.path.insert(0, sys.argv[1] + "/clients/python/src")
from codemode import Executor

def step(n: int) -> int:
    return n + 1

times = []
with Executor() as executor:
    for _ in range(25):
        start = time.perf_counter()
        assert executor.execute(sys.argv[2], [step]).value == 100
        times.append((time.perf_counter() - start) * 1000)
print(statistics.median(times[-20:]))
"""
TYPESCRIPT = """
const { CodemodeExecutor } = await import(`${process.argv[1]}/clients/typescript/dist/index.js`);
const executor = new CodemodeExecutor();
const tools = { name: "tools", fns: { step: ({ n }) => n + 1 } };
const times = [];
for (let i = 0; i < 50; i++) {
  const start = performance.now();
  const { result, error } = await executor.execute(process.argv[2], [tools]);
  if (result !== 100) throw new Error(error);
  times.push(performance.now() - start);
}
console.log(times.slice(-20).sort((a, b) => a - b)[10]);
"""
CLIENTS = {"Python": [sys.executable, "-c", PYTHON], "TypeScript": ["node", "--input-type=module", "-e", TYPESCRIPT]}


def measure(command: list[str], tree: Path) -> float:
    environment = os.environ | {"CODEMODE_COMMAND": str(tree / "bin/codemode")}
    return float(subprocess.check_output([*command, str(tree), CODE], env=environment))


def main(released: Path, rounds: int) -> None:
    print("| 100 calls in a row, in ms | The release | Now | Ratio |\n|---|---|---|---|")
    for name, command in CLIENTS.items():
        pairs = [(measure(command, released), measure(command, Path.cwd())) for _ in range(rounds)]
        before, now = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"| {name} | {before:.1f} | {now:.1f} | {now / before:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
