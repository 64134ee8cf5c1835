// Calls of the tools in tools.json, and of Go tools. Each line marked as an error must be one.

const { total } = await shop.list_orders();
total satisfies number;
await shop.list_orders({ "odd key": "", class: null, 'a"b': [], state: "a\nb", old: null, mixed: ["a", 1], maybe: [null] });
// @ts-expect-error
await shop.list_orders({ mixed: "a" });
// @ts-expect-error
await shop.list_orders({ maybe: null });
// @ts-expect-error
await shop.list_orders({ state: "closed" });
// @ts-expect-error
await shop.list_orders({ gone: 1 });
// @ts-expect-error
await shop.list_orders({ unlisted: 1 });

await shop.delete_({ id: "1" });
// @ts-expect-error
await shop.delete_();
await shop.new_();
// @ts-expect-error
await shop.new_({ a: 1 });
await Promise.all([shop._2fa(1, 2), shop["a-b"](), shop["a.b"](), shop.c_d(), shop["c-d"](), shop.constructor()]);
// @ts-expect-error
await shop.a_b();
// @ts-expect-error
await shop.then();

type Json = number | Json[] | { [key: string]: Json };
(await shop.tree({ name: "a", children: [{ name: "b", children: [] }] })) satisfies Json;
// @ts-expect-error
await shop.tree({ name: "a", children: [{ name: "b", children: [{ name: 1 }] }] });
await shop.refs({ a: "", b: 1, c: "", d: 1, loop: 1, lost: 1, far: 1 });
// @ts-expect-error
await shop.refs({ c: 1 });
// @ts-expect-error
await shop.refs({ d: "" });

await shop.compose({ id: 1, kind: "a", n: 1 });
// @ts-expect-error
await shop.compose({ id: 1, kind: "a" });
// @ts-expect-error
await shop.compose({ kind: "b" });
// @ts-expect-error
await shop.compose({ id: 1, kind: "b", unlisted: 1 });
await shop.either({ b: "" });
// @ts-expect-error
await shop.either({});

await shop.tuples({ pair: ["a", 1], old: ["a"] });
await shop.tuples({ old: ["a", null, true, null] });
// @ts-expect-error
await shop.tuples({ pair: [1, "a"] });
// @ts-expect-error
await shop.tuples({ old: ["a", 1, 1] });
await shop.maps({ counts: { name: "a", other: 1 }, free: { any: [] }, fixed: { a: [1, -2] } });
// @ts-expect-error
await shop.maps({ counts: { other: true } });
await shop.broken({ a: 1, b: 1, c: 1 });
await shop.truncated(1);

const stored = await files.store({ data: new Uint8Array(1) });
stored.data satisfies Uint8Array;
stored.at satisfies string;
// @ts-expect-error: a nil slice is null
stored.tags.length;
// @ts-expect-error
await files.store({ data: "text" });
(await files.twice(2)) satisfies number;

await Promise.all([twins.new(), twins.new_()]);

export {};
