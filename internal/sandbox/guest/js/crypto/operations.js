// What each algorithm does with a key whose name and usages have been checked. A key's usages imply its type, and Go
// checks the parameters.

const { Math, Uint8Array, typedArray } = require("../core/intrinsics.js");
const { exception, operate } = require("./calls.js");

/**
 * @param {boolean} encrypting
 * @param {CryptoParams} params
 * @param {KeySlots} key
 * @param {Uint8Array | string} data
 * @returns {Uint8Array}
 */
function cipher(encrypting, params, { material, hash }, data) {
  switch (params.name) {
    case "AES-GCM":
      return operate("crypto.gcm", encrypting, material, data, params.iv, params.additionalData, params.tagLength ?? 128);
    case "AES-CBC":
      return operate("crypto.cbc", encrypting, material, data, params.iv);
    case "AES-CTR":
      return operate("crypto.ctr", encrypting, material, data, params.counter, params.length);
    case "AES-KW":
      return operate("crypto.kw", encrypting, material, data);
    default:
      return operate(encrypting ? "crypto.encryptOAEP" : "crypto.decryptOAEP", material, data, hash, params.label);
  }
}

/**
 * @param {CryptoParams} params
 * @param {KeySlots} key
 * @param {Uint8Array} data
 * @returns {Uint8Array}
 */
function sign(params, { material, hash, family }, data) {
  switch (params.name) {
    case "HMAC":
      return operate("crypto.hmac", hash, material, data);
    case "ECDSA":
      return operate("crypto.signECDSA", family, material, params.hash, data);
    case "Ed25519":
      return operate("crypto.signEd25519", material, data);
    default:
      return operate("crypto.signRSA", material, hash, data, params.saltLength);
  }
}

/**
 * @param {CryptoParams} params
 * @param {KeySlots} key
 * @param {Uint8Array} data
 * @param {Uint8Array} signature
 * @returns {boolean}
 */
function verify(params, key, data, signature) {
  switch (params.name) {
    case "HMAC":
      return operate("crypto.equal", sign(params, key, data), signature);
    case "ECDSA":
      return operate("crypto.verifyECDSA", key.family, key.material, params.hash, data, signature);
    case "Ed25519":
      return operate("crypto.verifyEd25519", key.material, data, signature);
    default:
      return operate("crypto.verifyRSA", key.material, key.hash, data, params.saltLength, signature);
  }
}

/**
 * @param {CryptoParams} params
 * @param {KeySlots} key
 * @param {number | null} bits
 * @returns {Uint8Array}
 */
function deriveBits(params, key, bits) {
  const { name, hash, salt } = params;
  if (name === "ECDH" || name === "X25519") return agree(key, params.public, bits);
  if (bits === null || bits % 8 !== 0) throw exception("OperationError", `${name} needs a length in bits that is a multiple of 8`);
  if (name === "HKDF") return operate("crypto.hkdf", hash, key.material, salt, params.info, bits / 8);
  return operate("crypto.pbkdf2", hash, key.material, salt, params.iterations, bits / 8);
}

/**
 * @param {KeySlots} key
 * @param {KeySlots} peer
 * @param {number | null} bits
 */
function agree(key, peer, bits) {
  if (peer.type !== "public") throw exception("InvalidAccessError", `The member "public" must be a public key, not a ${peer.type} one`);
  if (peer.name !== key.name) throw exception("InvalidAccessError", `The public key is for ${peer.name}, not ${key.name}`);
  if (peer.family !== key.family) throw exception("InvalidAccessError", `The public key is on ${peer.family}, not ${key.family}`);
  const secret = operate("crypto.agree", key.family, key.material, peer.material);
  const most = 8 * typedArray.length(secret);
  if (bits !== null && bits > most) throw exception("OperationError", `${key.family} gives at most ${most} bits, not ${bits}`);
  return firstBits(secret, bits ?? most);
}

/**
 * Returns a copy, whose last byte is filled out with zeros.
 * @param {Uint8Array} bytes
 * @param {number} bits
 */
function firstBits(bytes, bits) {
  const count = Math.ceil(bits / 8);
  const copy = new Uint8Array(new Uint8Array(typedArray.buffer(bytes), typedArray.byteOffset(bytes), count));
  if (bits % 8 !== 0) copy[count - 1] &= 0xff00 >> bits % 8;
  return copy;
}

module.exports = { cipher, sign, verify, deriveBits, firstBits };
