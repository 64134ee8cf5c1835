// Key pairs: those of RSA, of the NIST curves, and of Ed25519 and X25519.

const { JSON, Uint8Array, string } = require("../core/intrinsics.js");
const { callAs, exception, operate } = require("./calls.js");
const { checkUsages, maskOf, newSlots, requireRoom } = require("./key.js");

/** @param {string} name */
const agrees = (name) => name === "ECDH" || name === "X25519";

/**
 * @param {string} name
 * @param {KeySlots["type"]} type
 */
function usagesOf(name, type) {
  if (agrees(name)) return type === "private" ? maskOf(["deriveKey", "deriveBits"]) : 0;
  if (name === "RSA-OAEP") return maskOf(type === "private" ? ["decrypt", "unwrapKey"] : ["encrypt", "wrapKey"]);
  return maskOf([type === "private" ? "sign" : "verify"]);
}

/** @param {CryptoParams} params */
function familyOf({ name, namedCurve }) {
  if (namedCurve === undefined) return string.startsWith(name, "RSA") ? "RSA" : name;
  if (namedCurve === "P-256" || namedCurve === "P-384" || namedCurve === "P-521") return namedCurve;
  throw exception("NotSupportedError", `The namedCurve must be "P-256", "P-384" or "P-521", not "${string.slice(namedCurve, 0, 40)}"`);
}

/**
 * @param {CryptoParams} params
 * @param {KeySlots["type"]} type
 * @param {Uint8Array} material
 * @param {boolean} extractable
 * @param {number} usages
 */
function slotsFor(params, type, material, extractable, usages) {
  const family = familyOf(params);
  const slots = newSlots({ type, extractable, usages, name: params.name, hash: params.hash, family, material });
  if (family === "RSA") {
    const publicKey = type === "public" ? material : operate("crypto.public", family, material);
    slots.length = operate("crypto.modulusLength", publicKey);
    slots.publicExponent = params.publicExponent ?? operate("crypto.exponent", publicKey);
  }
  return slots;
}

/** @type {KeyKind["generate"]} */
function generate(params, extractable, usages) {
  const { name } = params;
  checkUsages(usages, usagesOf(name, "private") | usagesOf(name, "public"), `A key pair for ${name}`);
  const family = familyOf(params);
  requireRoom(2);
  const material = operate("crypto.generate", family, params.modulusLength, params.publicExponent);
  return [
    slotsFor(params, "private", material, extractable, usages & usagesOf(name, "private")),
    slotsFor(params, "public", operate("crypto.public", family, material), true, usages & usagesOf(name, "public")),
  ];
}

/** @param {string | undefined} family */
const ktyOf = (family) => (family === "RSA" ? "RSA" : family === "Ed25519" || family === "X25519" ? "OKP" : "EC");

/**
 * Returns the "alg" of a JWK, for the algorithms that have one.
 * @param {string} name
 * @param {string | undefined} family
 * @param {string} hash
 */
function algOf(name, family, hash = "") {
  const bits = string.slice(hash, 4);
  if (name === "RSA-OAEP") return bits === "1" ? name : `${name}-${bits}`;
  if (family === "RSA") return `${name === "RSA-PSS" ? "PS" : "RS"}${bits}`;
  if (name === "ECDSA") return family === "P-256" ? "ES256" : family === "P-384" ? "ES384" : "ES512";
  return name === "Ed25519" ? name : undefined;
}

/**
 * @param {Jwk} jwk
 * @param {CryptoParams} params
 * @param {boolean} extractable
 * @param {number} usages
 * @returns {Uint8Array}
 */
function fromJwk(jwk, params, extractable, usages) {
  const { check, expect } = require("./jwk.js");
  const { name, hash } = params;
  const family = familyOf(params);
  check(jwk, ktyOf(family), agrees(name) || name === "RSA-OAEP" ? "enc" : "sig", extractable, usages);
  if (family !== "RSA") expect(jwk, "crv", family);
  const alg = algOf(name, family, hash);
  if (alg !== undefined && jwk.alg !== undefined && !(name === "Ed25519" && jwk.alg === "EdDSA")) expect(jwk, "alg", alg);
  const { d, x, y, n, e, p, q, dp, dq, qi } = jwk;
  if (family !== "RSA") return callAs("DataError", ["crypto.importJWK", family, d !== undefined, "d", d, "x", x, "y", y]);
  if (d !== undefined && jwk.oth !== undefined) throw exception("NotSupportedError", "An RSA key may have only two primes");
  return callAs("DataError", ["crypto.importJWK", family, d !== undefined, "d", d, "n", n, "e", e, "p", p, "q", q, "dp", dp, "dq", dq, "qi", qi]);
}

const noRawRSA = () => exception("NotSupportedError", 'The format of an RSA key must be "spki", "pkcs8" or "jwk"');

/** @type {KeyKind["importKey"]} */
function importKey(format, data, params, extractable, usages) {
  const family = familyOf(params);
  if (format === "raw" && family === "RSA") throw noRawRSA();
  const type = format === "pkcs8" || (format === "jwk" && data.d !== undefined) ? "private" : "public";
  checkUsages(usages, usagesOf(params.name, type), `A ${type} key for ${params.name}`);
  const material = format === "jwk" ? fromJwk(data, params, extractable, usages) : callAs("DataError", ["crypto.import", family, format, data]);
  return slotsFor(params, type, material, extractable, usages);
}

/** @type {KeyKind["exportKey"]} */
function exportKey(format, key) {
  const { name, type, family, material } = key;
  if (format === "jwk") {
    const members = JSON.parse(operate("crypto.exportJWK", family, material, type === "private"));
    const alg = name === "ECDSA" ? undefined : algOf(name, family, key.hash);
    return require("./jwk.js").complete({ ...members, kty: ktyOf(family), crv: family === "RSA" ? undefined : family, alg }, key);
  }
  if (format === "raw" && family === "RSA") throw noRawRSA();
  if ((format === "pkcs8") !== (type === "private")) throw exception("InvalidAccessError", `A ${type} key cannot be exported as "${format}"`);
  return format === "raw" ? new Uint8Array(material) : operate("crypto.export", family, material, type === "private");
}

module.exports = { generate, importKey, exportKey };
