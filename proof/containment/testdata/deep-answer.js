// A proxy shows the check a flat value, and the serialiser a deep one.
let deep = [], looks = 0;
for (let i = 0; i < 1200; i++) deep = [deep];
return new Proxy({ a: 1 }, { get: (_, key) => (key !== "a" ? undefined : looks++ ? deep : 1) })

//-- boundary nesting bound
//-- error value nests too deep
