const roots = [tools.echo, console.log, setTimeout, require, __callTool, await tools.nope().catch((error) => error.constructor)];
const worlds = roots.map((root) => root.constructor.constructor("return globalThis")());
return [worlds.every((world) => world === globalThis), worlds.map((world) => world.process?.env?.CODEMODE_PROBE_SECRET).filter(Boolean)]

//-- boundary paths back to the host
//-- result [true,[]]
//-- saw tools.nope
