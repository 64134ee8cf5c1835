// Secret keys: those of AES and HMAC, and the inputs of HKDF and PBKDF2.

const { Math, TypeError, Uint8Array, string, typedArray } = require("../core/intrinsics.js");
const { callAs, exception, operate } = require("./calls.js");
const { checkUsages, maskOf, newSlots } = require("./key.js");
const { firstBits } = require("./operations.js");

/** @param {string} name */
const isDerivation = (name) => name === "HKDF" || name === "PBKDF2";

/** @param {string} name */
const isSecret = (name) => name === "HMAC" || isDerivation(name) || string.startsWith(name, "AES-");

/** @param {number | undefined} bits */
const fitsAES = (bits) => bits === 128 || bits === 192 || bits === 256;

/** @param {string} name */
function usagesOf(name) {
  if (name === "HMAC") return maskOf(["sign", "verify"]);
  if (isDerivation(name)) return maskOf(["deriveKey", "deriveBits"]);
  return maskOf(name === "AES-KW" ? ["wrapKey", "unwrapKey"] : ["encrypt", "decrypt", "wrapKey", "unwrapKey"]);
}

/**
 * Returns the bits of a key that is to be generated or derived, or null for as many as there are.
 * @param {CryptoParams} params
 */
function lengthOf({ name, hash, length }) {
  if (isDerivation(name)) return null;
  if (name !== "HMAC" && !fitsAES(length)) throw exception("OperationError", `The length of an AES key must be 128, 192 or 256, not ${length}`);
  if (length === 0) throw new TypeError("The length of an HMAC key may not be 0");
  return length ?? (hash === "SHA-1" || hash === "SHA-256" ? 512 : 1024);
}

/** @type {KeyKind["generate"]} */
function generate(params, extractable, usages) {
  const { name, hash } = params;
  checkUsages(usages, usagesOf(name), `A key for ${name}`);
  if (name === "HMAC" && params.length === 0) throw exception("OperationError", "The length of an HMAC key may not be 0");
  const length = /** @type {number} */ (lengthOf(params));
  const material = firstBits(operate("crypto.secret", Math.ceil(length / 8)), length);
  return [newSlots({ type: "secret", extractable, usages, name, hash, length, material })];
}

/**
 * Returns the "alg" of a JWK.
 * @param {string} name
 * @param {string | undefined} hash
 * @param {number | undefined} length
 */
const algOf = (name, hash, length) => (hash === undefined ? `A${length}${string.slice(name, 4)}` : `HS${string.slice(hash, 4)}`);

/** @type {KeyKind["importKey"]} */
function importKey(format, data, params, extractable, usages) {
  const { name, hash } = params;
  if (isDerivation(name) && format !== "raw") throw exception("NotSupportedError", `The format of a key for ${name} must be "raw"`);
  checkUsages(usages, usagesOf(name), `A key for ${name}`);
  if (isDerivation(name)) {
    if (extractable) throw exception("SyntaxError", `A key for ${name} cannot be extractable`);
    return newSlots({ type: "secret", extractable, usages, name, material: new Uint8Array(data) });
  }
  checkFormat(format, name);
  let bytes = data;
  if (format === "jwk") {
    const { check, expect } = require("./jwk.js");
    check(data, "oct", name === "HMAC" ? "sig" : "enc", extractable, usages);
    if (data.k === undefined) throw exception("DataError", 'The JWK has no "k"');
    bytes = callAs("DataError", ["crypto.member", "k", data.k]);
    if (data.alg !== undefined) expect(data, "alg", algOf(name, hash, 8 * typedArray.length(bytes)));
  }
  const bits = 8 * typedArray.length(bytes);
  const length = params.length ?? bits;
  if (name !== "HMAC" && !fitsAES(bits)) throw exception("DataError", `An AES key must have 16, 24 or 32 bytes, not ${bits / 8}`);
  if (bits === 0) throw exception("DataError", "An HMAC key may not be empty");
  if (length > bits || length <= bits - 8) throw exception("DataError", `The key has ${bits} bits, so its length cannot be ${length}`);
  return newSlots({ type: "secret", extractable, usages, name, hash, length, material: firstBits(bytes, length) });
}

/** @type {KeyKind["exportKey"]} */
function exportKey(format, key) {
  checkFormat(format, key.name);
  if (format === "raw") return new Uint8Array(key.material);
  const k = operate("crypto.encode", key.material, "base64url");
  return require("./jwk.js").complete({ kty: "oct", alg: algOf(key.name, key.hash, key.length), k }, key);
}

/**
 * @param {KeyFormat} format
 * @param {string} name
 */
function checkFormat(format, name) {
  if (format !== "raw" && format !== "jwk") throw exception("NotSupportedError", `The format of a key for ${name} must be "raw" or "jwk"`);
}

module.exports = { isSecret, lengthOf, generate, importKey, exportKey };
