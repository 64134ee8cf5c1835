// Whatever the library writes to, or reads from, an ordinary object or array would show here.
const caught = new Set();
for (const key of ["call", "load", "evaluate", "exports", "native", "send", "settle", "next", "then", "0", "1"]) {
  Object.defineProperty(Object.prototype, key, { __proto__: null, get() { caught.add(this) }, set(value) { caught.add(this).add(value); Reflect.defineProperty(this, key, { __proto__: null, value, writable: true, enumerable: true, configurable: true }) } });
}
console.log(new URL("https://a.test/").host, await tools.echo(new Map()));
let natives = 0;
caught.forEach((value) => { if (Object(value) === value && (Object.hasOwn(value, "kindOf") || Object.hasOwn(value, "enqueue"))) natives++ });
return natives

//-- boundary paths back to the host
//-- result 0
//-- saw tools.echo
