"""What the adapters' tests share. Each has a `turn`, which goes on with the conversation in a Shop."""

import json
from pathlib import Path

from conftest import python
from pydantic import BaseModel

import codemode

PLANNED_REFUNDS = """
await tools.credit({amount: 1});
for (const amount of [5, 50, 60]) await tools.refund({amount});
return "done";
"""

# Each amount comes of the reply before it, which no rehearsal can know.
TWO_REFUNDS = """
let reply = await tools.credit({amount: 1});
for (const amount of [5, 50, 60]) {
  reply = await tools.refund({amount: /^(credit|refund)/.test(reply) ? amount : NaN});
}
return "done";
"""

CAUGHT_REFUND = """
await tools.credit({amount: 1});
return await tools.refund({amount: 50}).catch((error) => "caught: " + error.message);
"""


FAILS = "await tools.credit({amount: 1}); oops()"
MENDED = "await tools.credit({amount: 1}); 'done'"


class Shop:
    """A folder with the store, the framework's state, and a ledger in which a repeated write shows."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.state = self.folder / "state"

    def executor(self):
        return codemode.Executor(store=self.folder / "runs.db")

    def write(self, line):
        with (self.folder / "ledger").open("a") as ledger:
            print(line, file=ledger)
        return line

    def credit_tool(self):
        def credit(amount: int):
            """Credits."""
            return self.write(f"credit {amount}")

        return credit

    @property
    def ledger(self):
        path = self.folder / "ledger"
        return path.read_text().splitlines() if path.exists() else []

    def in_new_process(self, module, *args):
        program = "import json, runpy, sys; sys.path[:0] = sys.argv[1:3]; import conftest, shop"
        program += "; print(json.dumps(runpy.run_path(sys.argv[3])['turn'](shop.Shop(sys.argv[4]), *sys.argv[5:])))"
        here = Path(__file__).parent
        with python("-c", program, here, here.parent, module, self.folder, *args) as process:
            output = process.communicate(timeout=200)[0]
        assert process.returncode == 0
        return json.loads(output)


OUTCOMES = """const all = [];
for (const how of ["refuse", "time out", "misread", 7])
  all.push(await tools.pay({how}).catch((e) => e.outcome ?? "error"));
all.join()"""


def paying(refusal):
    class Receipt(BaseModel):
        id: int

    def pay(how: str) -> str:
        """Pays."""
        if how == "misread":
            Receipt.model_validate({})
        raise refusal("no") if how == "refuse" else TimeoutError("no answer")

    return pay
