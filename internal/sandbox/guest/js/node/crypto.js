// The hashing and random parts of node:crypto. The rest of its names say what to use instead.

const native = require("native");
const { define, isInteger, isView, Error, Object, RangeError, TypeError, Uint8Array, array, string, typedArray } = require("../core/intrinsics.js");
const { isBufferSource, toBytes } = require("../webidl/idl.js");
const { coded, outOfRange, wrongType, wrongValue } = require("./arguments.js");

/**
 * Node's name for each hash, and Go's.
 * @type {Record<string, string>}
 */
const HASHES = {
  md5: "MD5", sha1: "SHA-1", sha224: "SHA-224", sha256: "SHA-256", "sha3-224": "SHA3-224", "sha3-256": "SHA3-256", "sha3-384": "SHA3-384",
  "sha3-512": "SHA3-512", sha384: "SHA-384", sha512: "SHA-512", "sha512-224": "SHA-512/224", "sha512-256": "SHA-512/256",
};
const INT32 = 2 ** 31 - 1;
const SAFE = 2 ** 53 - 1;

/** @type {(name: string, value: any, least: number, most: number) => number} */
function integer(name, value, least, most) {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  if (isInteger(value) && value >= least && value <= most) return value;
  throw outOfRange(name, isInteger(value) ? `>= ${least} && <= ${most}` : "an integer", value);
}

/**
 * Returns Go's name for a hash, given any of OpenSSL's usual spellings.
 * @param {unknown} algorithm
 * @param {ErrorConstructor} Type of the error, which in Node differs from one function to the next
 */
function hashNamed(algorithm, Type) {
  if (typeof algorithm !== "string") throw wrongType("algorithm", "a string", algorithm);
  let name = string.toLowerCase(algorithm);
  if (!Object.hasOwn(HASHES, name)) {
    if (string.startsWith(name, "rsa-")) name = string.slice(name, 4);
    name = string.replace(string.replace(string.replace(name, "sha2-", "sha"), "sha-", "sha"), "/", "-");
  }
  if (Object.hasOwn(HASHES, name)) return HASHES[name];
  const message = `Digest method not supported: "${string.slice(algorithm, 0, 40)}". Use one of: ${array.join(getHashes(), ", ")}`;
  throw coded(Type, "ERR_CRYPTO_INVALID_DIGEST", message);
}

const getHashes = () => Object.keys(HASHES);

const buffers = () => require("./buffer.js").Buffer;

/**
 * Returns what Go can take. A string crosses as its UTF-8.
 * @param {string} name
 * @param {any} value
 * @param {unknown} [encoding]
 * @returns {string | Uint8Array}
 */
function input(name, value, encoding) {
  if (isBufferSource(value)) return toBytes(value, name);
  if (typeof value !== "string") throw wrongType(name, "a string, a Buffer, a typed array or a DataView", value);
  if (encoding === undefined || encoding === "utf8" || encoding === "utf-8" || !buffers().isEncoding(encoding)) return value;
  return toBytes(buffers().from(value, encoding), name);
}

/**
 * As input, but Node takes no bare ArrayBuffer for the data of a hash.
 * @param {unknown} data
 * @param {unknown} [encoding]
 */
function message(data, encoding) {
  if (typeof data !== "string" && !isView(data)) throw wrongType("data", "a string, a Buffer, a typed array or a DataView", data);
  return input("data", data, encoding);
}

/**
 * Returns a Buffer, or text if the encoding is one.
 * @param {Uint8Array} bytes
 * @param {unknown} [encoding]
 */
function output(bytes, encoding) {
  if (encoding === "hex" || encoding === "base64" || encoding === "base64url") return native.call("crypto.encode", bytes, encoding);
  const buffer = buffers().from(typedArray.buffer(bytes));
  return buffers().isEncoding(encoding) ? buffer.toString(encoding) : buffer;
}

const finalized = () => coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");

class Hash {
  #name;
  /** @type {Uint8Array | undefined} what Go needs to go on, until the digest has been taken */
  #state;

  /** @param {unknown} algorithm */
  constructor(algorithm) {
    this.#name = hashNamed(algorithm, Error);
    this.#state = native.call("crypto.begin", this.#name);
  }

  /** @type {(data: unknown, encoding?: unknown) => this} */
  update(data, encoding) {
    if (this.#state === undefined) throw finalized();
    this.#state = native.call("crypto.update", this.#name, this.#state, message(data, encoding));
    return this;
  }

  /** @param {unknown} [encoding] */
  digest(encoding) {
    if (this.#state === undefined) throw finalized();
    const bytes = native.call("crypto.finish", this.#name, this.#state);
    this.#state = undefined;
    return output(bytes, encoding);
  }

  copy() {
    if (this.#state === undefined) throw finalized();
    const copy = new Hash(this.#name);
    copy.#state = this.#state;
    return copy;
  }
}

class Hmac {
  #name;
  #key;
  /** @type {Uint8Array | undefined} */
  #state;

  /**
   * @param {unknown} algorithm
   * @param {unknown} key
   * @param {{ encoding?: unknown }} [options]
   */
  constructor(algorithm, key, options) {
    const given = input("key", key, options?.encoding);
    this.#name = hashNamed(algorithm, TypeError);
    this.#key = typeof given === "string" ? given : new Uint8Array(given);
    this.#state = native.call("crypto.begin", this.#name, this.#key);
  }

  /** @type {(data: unknown, encoding?: unknown) => this} */
  update(data, encoding) {
    if (this.#state === undefined) throw finalized();
    this.#state = native.call("crypto.update", this.#name, this.#state, message(data, encoding));
    return this;
  }

  /**
   * A second digest is empty, as in Node.
   * @param {unknown} [encoding]
   */
  digest(encoding) {
    const bytes = this.#state === undefined ? new Uint8Array(0) : native.call("crypto.finish", this.#name, this.#state, this.#key);
    this.#state = undefined;
    return output(bytes, encoding);
  }
}

/**
 * @param {unknown} algorithm
 * @param {unknown} data
 * @param {any} options an encoding, or `{ outputEncoding }`
 */
function hash(algorithm, data, options = "hex") {
  if (typeof options !== "string" && (typeof options !== "object" || options === null)) throw wrongType("options", "a string or an object", options);
  const encoding = typeof options === "string" ? options : (options.outputEncoding ?? "hex");
  if (encoding !== "hex" && encoding !== "buffer" && !buffers().isEncoding(encoding)) throw wrongValue("outputEncoding", encoding);
  return output(native.call("crypto.digest", hashNamed(algorithm, Error), message(data)), encoding);
}

/**
 * Hands a result to a callback, in a later turn.
 * @param {unknown} callback
 * @param {() => unknown} compute
 * @param {null | undefined} noError
 */
function later(callback, compute, noError) {
  if (typeof callback !== "function") throw wrongType("callback", "a function", callback);
  const result = compute();
  require("../core/timers.js").setImmediate(() => callback(noError, result));
}

/** @type {(count: number) => Uint8Array} */
const random = (count) => require("../crypto/calls.js").randomBytes(count);

/** @type {(name: string, value: unknown, most: number) => number} it drops a fraction, as Node does for a size */
const count = (name, value, most) => integer(name, typeof value === "number" && value > 0 ? value - (value % 1) : value, 0, most);

/** @type {(size: unknown, callback?: unknown) => unknown} */
function randomBytes(size, callback) {
  const compute = () => output(random(count("size", size, INT32)));
  return callback === undefined ? compute() : later(callback, compute, null);
}

/**
 * @param {any} buffer
 * @param {unknown} offset in elements, as is the size
 * @param {unknown} [size]
 */
function randomFillSync(buffer, offset = 0, size) {
  if (!isBufferSource(buffer)) throw wrongType("buf", "an ArrayBuffer, a Buffer, a typed array or a DataView", buffer);
  const bytes = toBytes(buffer, "buf");
  const width = /** @type {any} */ (buffer).BYTES_PER_ELEMENT ?? 1;
  const length = typedArray.length(bytes) / width;
  const start = count("offset", offset, length);
  typedArray.set(bytes, random(width * (size === undefined ? length - start : count("size", size, length - start))), width * start);
  return buffer;
}

/** @type {(buffer: unknown, offset?: unknown, size?: unknown, callback?: unknown) => void} */
function randomFill(buffer, offset, size, callback) {
  if (typeof offset === "function") later(offset, () => randomFillSync(buffer), null);
  else if (typeof size === "function") later(size, () => randomFillSync(buffer, offset), null);
  else later(callback, () => randomFillSync(buffer, offset, size), null);
}

/** @type {(min: any, max?: any, callback?: unknown) => unknown} */
function randomInt(min, max, callback) {
  if (max === undefined || typeof max === "function") return randomInt(0, min ?? null, max);
  if (!isInteger(min) || min < -SAFE || min > SAFE) throw wrongType("min", "a safe integer", min);
  if (!isInteger(max) || max < -SAFE || max > SAFE) throw wrongType("max", "a safe integer", max);
  const range = integer("max - min", max - min, 1, 2 ** 48 - 1);
  const compute = () => min + native.call("crypto.below", range);
  return callback === undefined ? compute() : later(callback, compute, undefined);
}

/** @type {(a: unknown, b: unknown) => boolean} */
function timingSafeEqual(a, b) {
  if (!isBufferSource(a)) throw wrongType("buf1", "an ArrayBuffer, a Buffer, a typed array or a DataView", a);
  if (!isBufferSource(b)) throw wrongType("buf2", "an ArrayBuffer, a Buffer, a typed array or a DataView", b);
  const first = toBytes(a, "buf1");
  const second = toBytes(b, "buf2");
  if (typedArray.length(first) !== typedArray.length(second)) {
    throw coded(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
  }
  return native.call("crypto.equal", first, second);
}

/** @type {(...args: unknown[]) => unknown} */
function pbkdf2Sync(password, salt, iterations, keylen, digest) {
  const rounds = integer("iterations", iterations, 1, INT32);
  const length = integer("keylen", keylen, 0, INT32);
  return output(native.call("crypto.pbkdf2", hashNamed(digest, TypeError), input("password", password), input("salt", salt), rounds, length));
}

/** @type {(...args: unknown[]) => unknown} */
function hkdfSync(digest, ikm, salt, info, keylen) {
  const name = hashNamed(digest, TypeError);
  const length = integer("length", keylen, 0, INT32);
  if (length > 255 * typedArray.length(native.call("crypto.digest", name, ""))) throw coded(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
  return typedArray.buffer(native.call("crypto.hkdf", name, input("ikm", ikm), input("salt", salt), input("info", info), length));
}

const web = () => require("../crypto/crypto.js").crypto;

module.exports = {
  Hash, Hmac, hash, getHashes, randomBytes, randomFill, randomFillSync, randomInt, timingSafeEqual, pbkdf2Sync, hkdfSync,
  /** @type {(algorithm: unknown) => Hash} */
  createHash: (algorithm) => new Hash(algorithm),
  /** @type {(algorithm: unknown, key: unknown, options?: {}) => Hmac} */
  createHmac: (algorithm, key, options) => new Hmac(algorithm, key, options),
  /** @type {(...args: unknown[]) => void} */
  pbkdf2: (password, salt, iterations, keylen, digest, callback) => later(callback, () => pbkdf2Sync(password, salt, iterations, keylen, digest), null),
  /** @type {(...args: unknown[]) => void} */
  hkdf: (digest, ikm, salt, info, keylen, callback) => later(callback, () => hkdfSync(digest, ikm, salt, info, keylen), null),
  randomUUID: () => native.call("crypto.uuid"),
  /** @param {unknown} values */
  getRandomValues: (values) => web().getRandomValues(values),
  get webcrypto() {
    return web();
  },
  get subtle() {
    return web().subtle;
  },
  /** For the options of the functions below, so that a program gets as far as their advice. */
  constants: { RSA_PKCS1_PADDING: 1, RSA_NO_PADDING: 3, RSA_PKCS1_OAEP_PADDING: 4, RSA_PKCS1_PSS_PADDING: 6, RSA_PSS_SALTLEN_DIGEST: -1 },
};

/**
 * The part of crypto.subtle that stands in for each of Node's other names.
 * @type {Record<string, string>}
 */
const ABSENT = {
  "encrypt and decrypt, with AES-GCM, AES-CBC or AES-CTR": "createCipheriv createDecipheriv createCipher createDecipher Cipheriv Decipheriv getCiphers getCipherInfo",
  "encrypt and decrypt, with RSA-OAEP": "publicEncrypt privateDecrypt",
  "sign and verify": "sign verify createSign createVerify Sign Verify privateEncrypt publicDecrypt",
  generateKey: "generateKey generateKeySync generateKeyPair generateKeyPairSync generatePrime generatePrimeSync",
  "importKey, with a raw, SPKI, PKCS #8 or JWK key": "createPrivateKey createPublicKey createSecretKey KeyObject X509Certificate",
  "deriveBits, with ECDH or X25519": "createECDH ECDH diffieHellman createDiffieHellman getDiffieHellman DiffieHellman getCurves",
  "deriveBits, with PBKDF2": "scrypt scryptSync argon2 argon2Sync",
};

array.forEach(Object.keys(ABSENT), (advice) => {
  array.forEach(string.split(ABSENT[advice], " "), (name) => {
    define(module.exports, name, function absent() {
      throw coded(Error, "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `crypto.${name} is not available here. Use crypto.subtle.${advice}`);
    }, true);
  });
});
