// Everything that the global object leads to, as text: nothing of the journal, or of another session or identity.
const seen = new Set(), found = [];
for (const queue = [globalThis, new Error().stack, await shop.get.call(null)]; queue.length > 0; ) {
  const value = queue.pop();
  if (typeof value === "string" && /secret-\d|runs\.db/.test(value)) found.push(value);
  if (Object(value) !== value || seen.has(value)) continue;
  seen.add(value);
  queue.push(Object.getPrototypeOf(value));
  for (const key of Reflect.ownKeys(value)) queue.push(key, Reflect.getOwnPropertyDescriptor(value, key)?.value);
}
if (found.length > 0 || typeof secret !== "undefined") throw new Error(`found ${found}`);

//-- boundary no reading of others
//-- ends ok
//-- saw get
