// SubtleCrypto: the steps that every algorithm shares. Each method does all its work before it returns its promise,
// so there is only ever one operation at a time, and data needs no copy.

const { TypeError, typedArray } = require("../core/intrinsics.js");
const { defineInterface, isBufferSource, requireArguments, requireInternal, toBytes, toEnforced, toEnum } = require("../webidl/idl.js");
const { exception, operate } = require("./calls.js");
const { normalize, toIdentifier, toSource } = require("./normalize.js");

// A digest needs none of these.
const keys = () => /** @type {typeof import("./key.js")} */ (require("./key.js"));
const operations = () => /** @type {typeof import("./operations.js")} */ (require("./operations.js"));
const jwks = () => /** @type {typeof import("./jwk.js")} */ (require("./jwk.js"));

/** @type {(name: string) => KeyKind} */
const kindOf = (name) => require(require("./secret.js").isSecret(name) ? "./secret.js" : "./pair.js");

/** @type {(value: unknown) => KeyFormat} */
const toFormat = (value) => toEnum(value, ["raw", "spki", "pkcs8", "jwk"], "The format");

/** @param {unknown} source */
const bytesOf = (source) => toBytes(source, "The data");

/**
 * @param {KeySlots} key
 * @param {CryptoParams} params
 * @param {string} usage
 */
function authorize(key, params, usage) {
  if (key.name !== params.name) throw exception("InvalidAccessError", `The key is for ${key.name}, not ${params.name}`);
  if ((key.usages & keys().maskOf([usage])) === 0) throw exception("InvalidAccessError", `The usages of this ${key.type} key do not include "${usage}"`);
}

/**
 * @param {KeyFormat} format
 * @param {KeySlots} key
 */
function exported(format, key) {
  if (key.name === "HKDF" || key.name === "PBKDF2") throw exception("NotSupportedError", `A key for ${key.name} cannot be exported`);
  if (!key.extractable) throw exception("InvalidAccessError", "The key is not extractable");
  return kindOf(key.name).exportKey(format, key);
}

/** @type {(...args: Parameters<KeyKind["importKey"]>) => object} */
const imported = (format, data, params, extractable, usages) => keys().newKey(kindOf(params.name).importKey(format, data, params, extractable, usages));

/**
 * @param {"encrypt" | "decrypt"} usage
 * @param {unknown} algorithm
 * @param {unknown} key
 * @param {unknown} data
 */
function crypt(usage, algorithm, key, data) {
  const identifier = toIdentifier(algorithm);
  const slots = keys().slotsOf(key, "The key");
  toSource(data, "The data");
  const params = normalize(identifier, "encrypt");
  authorize(slots, params, usage);
  return typedArray.buffer(operations().cipher(usage === "encrypt", params, slots, bytesOf(data)));
}

class SubtleCrypto {
  /** @param {unknown} key */
  constructor(key = undefined) {
    requireInternal(key);
  }

  /**
   * Being private, it is also the brand check.
   * @param {string} method
   * @param {number} given
   * @param {number} needed
   */
  #enter(method, given, needed) {
    requireArguments(given, needed, `crypto.subtle.${method}`);
  }

  /** @type {(...args: unknown[]) => Promise<ArrayBufferLike>} */
  async encrypt(algorithm, key, data) {
    this.#enter("encrypt", arguments.length, 3);
    return crypt("encrypt", algorithm, key, data);
  }

  /** @type {(...args: unknown[]) => Promise<ArrayBufferLike>} */
  async decrypt(algorithm, key, data) {
    this.#enter("decrypt", arguments.length, 3);
    return crypt("decrypt", algorithm, key, data);
  }

  /** @type {(...args: unknown[]) => Promise<ArrayBufferLike>} */
  async sign(algorithm, key, data) {
    this.#enter("sign", arguments.length, 3);
    const identifier = toIdentifier(algorithm);
    const slots = keys().slotsOf(key, "The key");
    toSource(data, "The data");
    const params = normalize(identifier, "sign");
    authorize(slots, params, "sign");
    return typedArray.buffer(operations().sign(params, slots, bytesOf(data)));
  }

  /** @type {(...args: unknown[]) => Promise<boolean>} */
  async verify(algorithm, key, signature, data) {
    this.#enter("verify", arguments.length, 4);
    const identifier = toIdentifier(algorithm);
    const slots = keys().slotsOf(key, "The key");
    toSource(signature, "The signature");
    toSource(data, "The data");
    const params = normalize(identifier, "sign");
    authorize(slots, params, "verify");
    return operations().verify(params, slots, bytesOf(data), bytesOf(signature));
  }

  /** @type {(...args: unknown[]) => Promise<ArrayBufferLike>} */
  async digest(algorithm, data) {
    this.#enter("digest", arguments.length, 2);
    const identifier = toIdentifier(algorithm);
    toSource(data, "The data");
    return typedArray.buffer(operate("crypto.digest", normalize(identifier, "digest").name, bytesOf(data)));
  }

  /** @type {(...args: unknown[]) => Promise<object>} */
  async generateKey(algorithm, extractable, keyUsages) {
    this.#enter("generateKey", arguments.length, 3);
    const { newKey, toUsages } = keys();
    const identifier = toIdentifier(algorithm);
    const usages = toUsages(keyUsages);
    const params = normalize(identifier, "generateKey");
    const made = kindOf(params.name).generate(params, !!extractable, usages);
    const key = newKey(made[0]);
    return made.length === 1 ? key : { publicKey: newKey(made[1]), privateKey: key };
  }

  /** @type {(...args: unknown[]) => Promise<object>} */
  async deriveKey(algorithm, baseKey, derivedKeyType, extractable, keyUsages) {
    this.#enter("deriveKey", arguments.length, 5);
    const identifier = toIdentifier(algorithm);
    const slots = keys().slotsOf(baseKey, "The base key");
    const derived = toIdentifier(derivedKeyType);
    const usages = keys().toUsages(keyUsages);
    const params = normalize(identifier, "deriveBits");
    const importing = normalize(derived, "importKey");
    const measuring = normalize(derived, "length");
    authorize(slots, params, "deriveKey");
    const secret = operations().deriveBits(params, slots, require("./secret.js").lengthOf(measuring));
    return imported("raw", secret, importing, !!extractable, usages);
  }

  /** @type {(...args: unknown[]) => Promise<ArrayBufferLike>} */
  async deriveBits(algorithm, baseKey, length = null) {
    this.#enter("deriveBits", arguments.length, 2);
    const identifier = toIdentifier(algorithm);
    const slots = keys().slotsOf(baseKey, "The base key");
    const bits = length === null ? null : toEnforced(length, 0xffffffff, "The length");
    const params = normalize(identifier, "deriveBits");
    authorize(slots, params, "deriveBits");
    return typedArray.buffer(operations().deriveBits(params, slots, bits));
  }

  /** @type {(...args: unknown[]) => Promise<object>} */
  async importKey(format, keyData, algorithm, extractable, keyUsages) {
    this.#enter("importKey", arguments.length, 5);
    const form = toFormat(format);
    if (form !== "jwk" && typeof keyData === "string") toSource(keyData, "The key data");
    const jwk = isBufferSource(keyData) ? undefined : jwks().toJwk(keyData);
    const identifier = toIdentifier(algorithm);
    const usages = keys().toUsages(keyUsages);
    const params = normalize(identifier, "importKey");
    if (form === "jwk" && jwk === undefined) throw new TypeError('The key data must be an object, not bytes, when the format is "jwk"');
    return imported(form, form === "jwk" ? jwk : toBytes(keyData, "The key data"), params, !!extractable, usages);
  }

  /** @type {(...args: unknown[]) => Promise<object>} */
  async exportKey(format, key) {
    this.#enter("exportKey", arguments.length, 2);
    const form = toFormat(format);
    const data = exported(form, keys().slotsOf(key, "The key"));
    return form === "jwk" ? { ...data } : typedArray.buffer(data);
  }

  /** @type {(...args: unknown[]) => Promise<ArrayBufferLike>} */
  async wrapKey(format, key, wrappingKey, wrapAlgorithm) {
    this.#enter("wrapKey", arguments.length, 4);
    const form = toFormat(format);
    const slots = keys().slotsOf(key, "The key");
    const wrapper = keys().slotsOf(wrappingKey, "The wrapping key");
    const params = normalize(toIdentifier(wrapAlgorithm), "wrapKey");
    authorize(wrapper, params, "wrapKey");
    const data = exported(form, slots);
    return typedArray.buffer(operations().cipher(true, params, wrapper, form === "jwk" ? jwks().serialize(data, params.name === "AES-KW" ? 8 : 1) : data));
  }

  /** @type {(...args: unknown[]) => Promise<object>} */
  async unwrapKey(format, wrappedKey, unwrappingKey, unwrapAlgorithm, unwrappedKeyAlgorithm, extractable, keyUsages) {
    this.#enter("unwrapKey", arguments.length, 7);
    const form = toFormat(format);
    toSource(wrappedKey, "The wrapped key");
    const wrapper = keys().slotsOf(unwrappingKey, "The unwrapping key");
    const identifier = toIdentifier(unwrapAlgorithm);
    const unwrapped = toIdentifier(unwrappedKeyAlgorithm);
    const usages = keys().toUsages(keyUsages);
    const params = normalize(identifier, "wrapKey");
    const importing = normalize(unwrapped, "importKey");
    authorize(wrapper, params, "unwrapKey");
    const data = operations().cipher(false, params, wrapper, bytesOf(wrappedKey));
    return imported(form, form === "jwk" ? jwks().parse(data) : data, importing, !!extractable, usages);
  }

  static {
    defineInterface(this, { is: (value) => #enter in value });
  }
}

module.exports = { SubtleCrypto };
