// Web Crypto's algorithms, the operations of each, and the normalising of what a program names them with.

const { Object, Symbol, TypeError, Uint8Array, array, string, typedArray } = require("../core/intrinsics.js");
const { isBufferSource, isObject, toBytes, toEnforced } = require("../webidl/idl.js");
const { exception } = require("./calls.js");

/** @param {unknown} value */
const toIdentifier = (value) => (isObject(value) ? value : `${value}`);

/**
 * Checks a BufferSource. Its bytes are read later, after the program's getters have run.
 * @param {unknown} value
 * @param {string} what
 */
function toSource(value, what) {
  if (isBufferSource(value)) return value;
  const advice = typeof value === "string" ? ", not a string. Use new TextEncoder().encode(text)" : "";
  throw new TypeError(`${what} must be an ArrayBuffer, a typed array or a DataView${advice}`);
}

/** @type {Record<string, (value: any, what: string) => unknown>} */
const types = {
  hash: toIdentifier,
  bytes: toSource,
  string: (value) => `${value}`,
  octet: (value, what) => toEnforced(value, 0xff, what),
  short: (value, what) => toEnforced(value, 0xffff, what),
  long: (value, what) => toEnforced(value, 0xffffffff, what),
  key: (value, what) => require("./key.js").slotsOf(value, what),
  integer(value, what) {
    if (typedArray[Symbol.toStringTag](value) !== "Uint8Array") throw new TypeError(`${what} must be a Uint8Array`);
    return value;
  },
};

// A dictionary is its members, as "name:type" or "name:type:optional", in the order in which Web IDL reads them.
const HASHED = "hash:hash";
const HMAC = "hash:hash length:long:optional";
const AES = "length:short";
const CURVE = "namedCurve:string";
const RSA = "modulusLength:long publicExponent:integer hash:hash";
const PEER = "public:key";

/**
 * The dictionary of each operation of each algorithm. Those of verify, decrypt and unwrapKey are their opposites'.
 * @type {Record<string, Record<string, string>>}
 */
const algorithms = {
  "SHA-256": { digest: "" },
  "SHA-1": { digest: "" },
  "SHA-384": { digest: "" },
  "SHA-512": { digest: "" },
  HMAC: { sign: "", generateKey: HMAC, importKey: HMAC, length: HMAC },
  "AES-GCM": { encrypt: "additionalData:bytes:optional iv:bytes tagLength:octet:optional", generateKey: AES, importKey: "", length: AES },
  "AES-CBC": { encrypt: "iv:bytes", generateKey: AES, importKey: "", length: AES },
  "AES-CTR": { encrypt: "counter:bytes length:octet", generateKey: AES, importKey: "", length: AES },
  "AES-KW": { wrapKey: "", generateKey: AES, importKey: "", length: AES },
  PBKDF2: { deriveBits: "hash:hash iterations:long salt:bytes", importKey: "", length: "" },
  HKDF: { deriveBits: "hash:hash info:bytes salt:bytes", importKey: "", length: "" },
  ECDSA: { sign: HASHED, generateKey: CURVE, importKey: CURVE },
  ECDH: { deriveBits: PEER, generateKey: CURVE, importKey: CURVE },
  Ed25519: { sign: "", generateKey: "", importKey: "" },
  X25519: { deriveBits: PEER, generateKey: "", importKey: "" },
  "RSASSA-PKCS1-v1_5": { sign: "", generateKey: RSA, importKey: HASHED },
  "RSA-PSS": { sign: "saltLength:long", generateKey: RSA, importKey: HASHED },
  "RSA-OAEP": { encrypt: "label:bytes:optional", generateKey: RSA, importKey: HASHED },
};
const NAMES = Object.keys(algorithms);

/**
 * Key wrapping falls back on encryption.
 * @param {string} name
 * @param {string} operation
 * @returns {string | undefined}
 */
function dictionaryOf(name, operation) {
  if (Object.hasOwn(algorithms[name], operation)) return algorithms[name][operation];
  return operation === "wrapKey" ? dictionaryOf(name, "encrypt") : undefined;
}

/**
 * @param {string} given
 * @param {string} operation
 */
function nameOf(given, operation) {
  // Case is ignored in ASCII only, and the Kelvin sign is the one other character whose lower case is ASCII.
  const lower = string.includes(given, "\u212a") ? given : string.toLowerCase(given);
  const name = array.find(NAMES, (known) => known === given || string.toLowerCase(known) === lower);
  if (name !== undefined && dictionaryOf(name, operation) !== undefined) return /** @type {string} */ (name);
  const offer = array.reduce(NAMES, (list, known) => (dictionaryOf(known, operation) === undefined ? list : `${list}, ${known}`), "");
  const more = operation === "digest" ? ". createHash of node:crypto also has MD5 and SHA-3" : "";
  throw exception("NotSupportedError", `The algorithm "${string.slice(given, 0, 60)}" is not supported here. Use one of: ${string.slice(offer, 2)}${more}`);
}

/**
 * @param {Record<string, any> | string} identifier
 * @param {"digest" | "sign" | "encrypt" | "wrapKey" | "deriveBits" | "generateKey" | "importKey" | "length"} operation
 * @returns {CryptoParams}
 */
function normalize(identifier, operation) {
  const given = typeof identifier === "string" ? Object.setPrototypeOf({ name: identifier }, null) : identifier;
  const named = given.name;
  if (named === undefined) throw new TypeError("The algorithm has no name");
  const name = nameOf(`${named}`, operation);
  const params = Object.setPrototypeOf({ name }, null);
  const dictionary = dictionaryOf(name, operation);
  if (!dictionary) return params;
  array.forEach(string.split(dictionary, " "), (member) => {
    const parts = string.split(member, ":");
    const value = given[parts[0]];
    if (value !== undefined) params[parts[0]] = types[parts[1]](value, `The ${parts[0]} of ${name}`);
    else if (parts.length < 3) throw new TypeError(`The algorithm ${name} needs a member "${parts[0]}"`);
  });
  array.forEach(Object.keys(params), (key) => {
    if (key === "hash") params.hash = normalize(params.hash, "digest").name;
    else if (isBufferSource(params[key])) params[key] = new Uint8Array(toBytes(params[key], key));
  });
  return params;
}

module.exports = { normalize, toIdentifier, toSource };
