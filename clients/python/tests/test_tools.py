"""Plain functions as tools."""

import asyncio
import contextvars
import dataclasses
import datetime
import decimal
import enum
import functools
import threading
import uuid
from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import BaseModel, ConfigDict, Field

from codemode import AsyncExecutor, Provider, Tool, current_call, tool


class Colour(enum.Enum):
    RED = "red"


class Order(BaseModel):
    order_id: int = Field(alias="orderId", gt=0, description="Its number.")
    placed: datetime.date
    colour: Colour = Colour.RED


@dataclasses.dataclass
class File:
    name: str
    content: bytes


class Point(TypedDict):
    x: int


class Shape(Point, total=False):
    corners: list[Point] | None
    inside: "Shape"


def google(query: str, limit: int = 3):
    """Finds things.

    Args:
        query (str): What to
            look for.
        limit: How many.

    Returns:
        Things.
    """


def sphinx(query: str, limit: int = 3):
    """Finds things.

    :param str query: What to
        look for.
    :param limit: How many.
    :type limit: int
    """


def numpy(query: str, limit: int = 3):
    """Finds things.

    Parameters
    ----------
    query : str
        What to
        look for.
    limit : int, optional
        How many.

    Returns
    -------
    list
        Things.
    """


@pytest.mark.parametrize("function", [google, sphinx, numpy])
def test_schemas_come_from_hints_and_docstrings(function):
    made = tool(function)
    assert made.description.startswith("Finds things.")
    assert "How many" not in made.description
    assert made.input_schema == {
        "type": "object",
        "additionalProperties": False,
        "required": ["query"],
        "properties": {
            "query": {"type": "string", "description": "What to look for."},
            "limit": {"type": "integer", "default": 3, "description": "How many."},
        },
    }


def test_a_model_is_the_argument_and_the_reply(executor):
    def place(order: Order) -> Order:
        assert order.placed == datetime.date(2026, 1, 2)
        return order

    assert tool(place).input_schema["properties"]["orderId"]["description"] == "Its number."
    assert "orderId" in tool(place).output_schema["properties"]
    result = executor.execute("tools.place({orderId: 1, placed: '2026-01-02'})", [place])
    assert result.unwrap() == {"orderId": 1, "placed": "2026-01-02", "colour": "red"}


def test_a_typed_dict_on_any_python(executor):
    @tool
    def first(shapes: Annotated[list[Shape], Field(min_length=1)]) -> Shape:
        return shapes[0]

    assert "corners" in str(first.output_schema)
    assert first([{"x": 1}]) == {"x": 1}
    code = "tools.first({shapes: [{x: 1, corners: [{x: '2'}], inside: {x: 3}}, {x: 4}]})"
    assert executor.execute(code, [first]).unwrap() == {"x": 1, "corners": [{"x": 2}], "inside": {"x": 3}}
    assert "x: Field required" in executor.execute("tools.first({shapes: [{}]})", [first]).error.message
    assert "at least 1" in executor.execute("tools.first({shapes: []})", [first]).error.message


def test_a_strict_model_takes_what_json_can_say(executor):
    class Strict(BaseModel):
        model_config = ConfigDict(strict=True)
        day: datetime.date

    def year(argument: Strict):
        return argument.day.year

    assert executor.execute("tools.year({day: '2026-01-02'})", [year]).unwrap() == 2026


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("{}", "amount: Field required"),
        ("{amount: 0}", "amount: Input should be greater than 0"),
        ("{amount: 1, unit: 'x'}", "unit: Input should be 'eur' or 'usd'"),
        ("{amount: 1, amuont: 2}", "amuont: Extra inputs are not permitted"),
        ("{amount: 1, p0: 2}", "p0: Extra inputs are not permitted"),
        ("1, 'eur'", "takes one object"),
    ],
)
def test_a_wrong_argument_never_reaches_the_function(executor, argument, message):
    def pay(amount: Annotated[int, Field(gt=0)], unit: Literal["eur", "usd"] = "eur"):
        raise AssertionError("called")

    assert message in executor.execute(f"tools.pay({argument})", [pay]).error.message


def test_any_kind_of_callable_and_parameter(executor):
    class Shop:
        def count(self, schema: str, _id: int, /, *, model_config: int = Field(5, gt=0), **others):
            return [schema, _id, model_config, others]

        async def __call__(self, n: "int"):
            return n + 1

    def scoped(user: str, **others):
        return user

    shop = Shop()
    tools = [shop.count, tool(shop, name="next"), functools.partial(scoped, user="me")]
    code = "[await tools.count({schema: 's', _id: 1, x: 2}), await tools.next({n: '1'}), await tools.scoped()]"
    assert executor.execute(code, tools).unwrap() == [["s", 1, 5, {"x": 2}], 2, "me"]
    assert "user cannot be set" in executor.execute("tools.scoped({user: 'root'})", tools).error.message


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([lambda: 1], "has no name"),
        ([google, google], "two tools named"),
        ({"shop": google}, "must be a list"),
        (google, "must be a list"),
        ([Order.model_dump], "a method with no instance"),
        (["google"], "neither a function nor a Tool"),
    ],
)
def test_wrong_tools_are_reported(executor, tools, message):
    with pytest.raises((TypeError, ValueError), match=message):
        executor.execute("1", tools)


def test_parameters_that_json_cannot_fill_are_reported():
    def many(*numbers: int): ...
    def opaque(lock: threading.Event): ...

    with pytest.raises(TypeError, match=r"takes \*args"):
        tool(many)
    with pytest.raises(TypeError, match="a type that is not JSON"):
        tool(opaque)


def test_replies_that_json_lacks(executor):
    class Scan(BaseModel):
        image: bytes

    reply = {
        "file": File("a", b"\xff\x00"),
        "scan": Scan(image=b"\xfe"),
        "others": [{1}, Colour.RED, decimal.Decimal("1.10"), uuid.UUID(int=0), float("nan"), "\udc80"],
        datetime.date(2026, 1, 2): None,
    }
    result = executor.execute(
        "const r = await tools.get(); r.others[5] = r.others[5].length; r", [Tool("get", lambda: reply)]
    )
    assert result.unwrap() == {
        "file": {"name": "a", "content": b"\xff\x00"},
        "scan": {"image": b"\xfe"},
        "others": [[1], "red", "1.10", str(uuid.UUID(int=0)), None, 1],
        "2026-01-02": None,
    }


def test_a_reply_that_cannot_be_sent_is_an_error(executor):
    cycle = []
    cycle.append(cycle)
    for reply in (object(), cycle, (n for n in range(3))):
        result = executor.execute("tools.get()", [Tool("get", lambda reply=reply: reply)])
        assert 'Tool "get" ran, but its reply cannot be sent' in result.error.message


def test_integers_past_pythons_own_limit(executor):
    result = executor.execute("(await tools.next(10n ** 5000n)) + 1n", [Tool("next", lambda n: n + 1)])
    assert result.unwrap() == 10**5000 + 2


def test_a_value_that_cannot_be_read_fails_only_its_own_call_or_run(executor):
    huge = "BigInt('9'.repeat(100001))"
    assert "more than 100000 digits" in executor.execute(huge).error.message
    code = f"tools.get({huge}).catch((error) => error.message)"
    assert "more than 100000 digits" in executor.execute(code, [Tool("get", print)]).unwrap()


def test_context_variables_reach_sync_and_async_tools(executor):
    user = contextvars.ContextVar("user")

    def blocking():
        return user.get()

    async def waiting():
        return user.get()

    for name in ("first", "second"):
        user.set(name)
        result = executor.execute("Promise.all([a.blocking(), a.waiting()])", [Provider("a", [blocking, waiting])])
        assert result.unwrap() == [name, name]
    with pytest.raises(LookupError):
        current_call()


def test_sync_tools_run_side_by_side_and_leave_the_loop_free():
    everyone = threading.Barrier(41, timeout=60)

    def wait():
        everyone.wait()

    async def main():
        loop = asyncio.get_running_loop()

        async def join():
            assert asyncio.get_running_loop() is loop
            await asyncio.to_thread(everyone.wait)

        async with AsyncExecutor() as executor:
            code = "(await Promise.all([...Array.from({length: 40}, () => tools.wait()), tools.join()])).length"
            return await executor.execute(code, [wait, join])

    assert asyncio.run(main()).unwrap() == 41


def test_a_tool_that_exits_fails_its_call(executor):
    def leave():
        raise SystemExit("bye")

    assert executor.execute("tools.leave()", [leave]).error.message == "bye"
