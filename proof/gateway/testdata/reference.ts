// Calls of the reference servers' tools. Each line marked as an error must be one.

(await fs.read_text_file({ path: "a", head: 1 })).content satisfies string;
await fs.edit_file({ path: "a", edits: [{ oldText: "a", newText: "b" }], dryRun: true });
(await memory.read_graph()).entities[0].observations satisfies string[];
(await server_everything.get_structured_content({ location: "Chicago" })).humidity satisfies number;
(await codemode.raw((await codemode.search("sum"))[0].name, { a: 1, b: 2 })).content[0].type satisfies string;
// @ts-expect-error
await fs.edit_file({ path: "a", edits: [], dry_run: true });
// @ts-expect-error
(await fs.read_text_file({ path: "a" })) satisfies string;
// @ts-expect-error
await memory.create_entities({ entities: [{ name: "a" }] });
// @ts-expect-error
await server_everything.get_sum({ a: "1", b: 2 });
// @ts-expect-error: it is denied
server_everything.gzip_file_as_resource satisfies unknown;

export {};
