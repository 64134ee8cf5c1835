// The witness: it loads every global, walks all that can be reached from them, and returns a description of it. Then it
// waits a moment, in which a timer or a microtask left over from another run would speak up.

/** @type {Map<unknown, number>} */
const seen = new Map();
/** @type {object[]} */
const queue = [];
/** @type {unknown[]} */
const world = [];

/** @param {unknown} value */
function note(value) {
  if (Object(value) !== value) return world.push(`${typeof value} ${String(value)}`);
  if (!seen.has(value)) seen.set(value, queue.push(/** @type {object} */ (value)));
  return world.push(seen.get(value));
}

export default async function witness() {
  try {
    note(RegExp.lastMatch);
  } catch {
    note("this engine keeps no last match");
  }
  for (const key of Reflect.ownKeys(globalThis)) note(typeof Reflect.get(globalThis, key));
  // These have prototypes that no global leads to.
  const hidden = [function* () {}, async function* () {}, async () => {}, [].keys(), new Map().keys(), new Set().keys(), ""[Symbol.iterator]()];
  [globalThis, ...hidden].forEach(note);
  for (const holder of queue) {
    note(Object.getPrototypeOf(holder));
    note(Object.isExtensible(holder));
    for (const key of Reflect.ownKeys(holder)) {
      const { value, get, set, writable, enumerable, configurable } = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(holder, key));
      [key, value, get, set, `${writable}${enumerable}${configurable}`].forEach(note);
    }
  }
  await new Promise((resolve) => note(/** @type {any} */ (globalThis).setTimeout(resolve, 5)));
  return { world: world.join(), random: `${Math.random()} ${Math.random()}` };
}
