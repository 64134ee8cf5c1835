// The witness: it loads every global, walks all that can be reached from them, and returns a digest of it. Then it
// waits a moment, in which a timer or a microtask left over from another run would speak up.

/** @type {Map<unknown, number>} */
const seen = new Map();
/** @type {object[]} */
const queue = [];
let low = 0x811c9dc5;
let high = 0x01000193;

/** @param {unknown} value */
function note(value) {
  const isObject = Object(value) === value;
  if (isObject && !seen.has(value)) {
    seen.set(value, seen.size);
    queue.push(/** @type {object} */ (value));
  }
  const text = isObject ? `#${seen.get(value)};` : `${typeof value} ${String(value)};`;
  for (let i = 0; i < text.length; i++) {
    low = Math.imul(low ^ text.charCodeAt(i), 0x01000193);
    high = Math.imul(high ^ low, 0x85ebca6b) ^ (high >>> 15);
  }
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
  return { world: `${seen.size} ${low} ${high}`, random: `${Math.random()} ${Math.random()}` };
}
