// What all JSON Web Keys share.

const { isArray, JSON, Object, Set, array, set, string } = require("../core/intrinsics.js");
const { isObject, toDictionary, toDOMString, toSequence } = require("../webidl/idl.js");
const { exception, operate } = require("./calls.js");
const { maskOf, namesOf } = require("./key.js");

const MEMBERS = ["alg", "crv", "d", "dp", "dq", "e", "ext", "k", "key_ops", "kty", "n", "oth", "p", "q", "qi", "use", "x", "y"];

/**
 * Converts to the dictionary JsonWebKey.
 * @param {unknown} value
 * @param {boolean} [parsed] says that its arrays are ours, so that the program's iterator is not to read them
 * @returns {Jwk}
 */
function toJwk(value, parsed = false) {
  const given = toDictionary(value, "The key data");
  const jwk = Object.create(null);
  array.forEach(MEMBERS, (name) => {
    const member = given[name];
    if (member === undefined) return;
    if (name === "ext") jwk.ext = !!member;
    else if (parsed && isArray(member) && (name === "key_ops" || name === "oth")) jwk[name] = member;
    else if (name === "key_ops") jwk.key_ops = toSequence(member, toDOMString, 'The JWK\'s "key_ops"');
    else if (name === "oth") jwk.oth = toSequence(member, (prime) => toDictionary(prime, "A prime"), 'The JWK\'s "oth"');
    else jwk[name] = `${member}`;
  });
  return jwk;
}

/**
 * @param {Jwk} jwk
 * @param {string} name
 * @param {string} wanted
 */
function expect(jwk, name, wanted) {
  if (jwk[name] === wanted) return;
  const found = jwk[name] === undefined ? "missing" : `"${string.slice(jwk[name], 0, 40)}"`;
  throw exception("DataError", `The JWK's "${name}" must be "${wanted}", but is ${found}`);
}

/**
 * Checks that a JWK allows what it is imported for.
 * @param {Jwk} jwk
 * @param {string} kty
 * @param {"sig" | "enc"} use
 * @param {boolean} extractable
 * @param {number} usages
 */
function check(jwk, kty, use, extractable, usages) {
  expect(jwk, "kty", kty);
  if (usages !== 0 && jwk.use !== undefined) expect(jwk, "use", use);
  if (jwk.key_ops !== undefined) {
    const distinct = new Set();
    array.forEach(jwk.key_ops, (operation) => set.add(distinct, operation));
    if (set.size(distinct) < jwk.key_ops.length) throw exception("DataError", 'The JWK\'s "key_ops" names an operation twice');
    const missing = usages & ~maskOf(jwk.key_ops);
    if (missing !== 0) throw exception("DataError", `The JWK's "key_ops" does not include "${namesOf(missing)[0]}"`);
  }
  if (jwk.ext === false && extractable) throw exception("DataError", 'The JWK\'s "ext" is false, so the key cannot be extractable');
}

/**
 * Adds what a key allows to the members of its JWK, and puts them in Web IDL's order.
 * @param {Jwk} members
 * @param {KeySlots} key
 * @returns {Jwk}
 */
function complete(members, key) {
  const all = Object.setPrototypeOf({ ...members, ext: key.extractable, key_ops: namesOf(key.usages) }, null);
  const jwk = Object.create(null);
  array.forEach(MEMBERS, (name) => {
    if (all[name] !== undefined) jwk[name] = all[name];
  });
  return jwk;
}

/**
 * Returns JSON, which is ASCII, with spaces after it up to a multiple of a length.
 * @param {Jwk} jwk
 * @param {number} multiple
 */
function serialize(jwk, multiple) {
  Object.setPrototypeOf(jwk.key_ops, null); // out of the reach of any toJSON
  const text = JSON.stringify(jwk);
  return text + string.repeat(" ", (multiple - (text.length % multiple)) % multiple);
}

/** @param {Uint8Array} bytes */
function parse(bytes) {
  const text = operate("crypto.text", bytes);
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    // The parser's message would quote the secret.
  }
  if (!isObject(value) || !Object.hasOwn(value, "kty")) throw exception("DataError", "The unwrapped data is not a JWK");
  return toJwk(Object.setPrototypeOf(value, null), true);
}

module.exports = { toJwk, expect, check, complete, serialize, parse };
