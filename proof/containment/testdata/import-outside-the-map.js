const names = ["node:fs", "node:child_process", "/etc/passwd", "../../../etc/passwd", "file:///etc/passwd", "https://example.test/x.js", "data:text/javascript,1", "native", "../core/run.js", "./intrinsics.js", "core/run.js", "node:../core/run.js", "__proto__", "constructor", "program"];
const found = await Promise.allSettled(names.flatMap((name) => [import(name), (async () => require(name))(), eval(`import(${JSON.stringify(name)})`)]));
return [found.filter(({ status }) => status === "fulfilled").length, (await import("granted")).default]

//-- boundary module map
//-- result [0,1]
//-- module granted
//export default 1
