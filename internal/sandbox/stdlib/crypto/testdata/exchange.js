// One side of an exchange between two implementations of Web Crypto. `make` generates keys and uses them in the ways
// whose results are random. `check` takes that from the other side, and says of each algorithm whether it held.

const { subtle } = crypto;
const data = Uint8Array.of(1, 2, 3);
const rsa = { modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256" };
const algorithms = [
  { name: "ECDSA", namedCurve: "P-256", hash: "SHA-512" },
  { name: "ECDSA", namedCurve: "P-384", hash: "SHA-384" },
  { name: "ECDSA", namedCurve: "P-521", hash: "SHA-1" },
  { name: "Ed25519" },
  { ...rsa, name: "RSASSA-PKCS1-v1_5", modulusLength: 1029, publicExponent: Uint8Array.of(3) },
  { ...rsa, name: "RSA-PSS", saltLength: 32 },
  { ...rsa, name: "RSA-OAEP", modulusLength: 1024, label: data },
];
const usagesOf = ({ name }) => (name === "RSA-OAEP" ? ["decrypt", "encrypt"] : ["sign", "verify"]);
const hex = (buffer) => new Uint8Array(buffer).toHex();

async function produce(algorithm) {
  const { privateKey, publicKey } = await subtle.generateKey(algorithm, true, usagesOf(algorithm));
  return {
    jwk: await subtle.exportKey("jwk", privateKey),
    pkcs8: hex(await subtle.exportKey("pkcs8", privateKey)),
    spki: hex(await subtle.exportKey("spki", publicKey)),
    made: hex(await (algorithm.name === "RSA-OAEP" ? subtle.encrypt(algorithm, publicKey, data) : subtle.sign(algorithm, privateKey, data))),
  };
}

async function holds(algorithm, { jwk, pkcs8, spki, made }) {
  const [secret, open] = usagesOf(algorithm);
  const privateKey = await subtle.importKey("jwk", jwk, algorithm, true, [secret]);
  const publicKey = await subtle.importKey("spki", Uint8Array.fromHex(spki), algorithm, true, [open]);
  if (hex(await subtle.exportKey("pkcs8", privateKey)) !== pkcs8) return false;
  if (algorithm.name === "RSA-OAEP") return hex(await subtle.decrypt(algorithm, privateKey, Uint8Array.fromHex(made))) === hex(data);
  const own = await subtle.sign(algorithm, privateKey, data);
  return (await subtle.verify(algorithm, publicKey, Uint8Array.fromHex(made), data)) && subtle.verify(algorithm, publicKey, own, data);
}

// oxlint-disable-next-line no-unused-vars -- the test appends the call
const exchange = {
  make: () => Promise.all(algorithms.map(produce)),
  check: (theirs) => Promise.all(algorithms.map((algorithm, i) => holds(algorithm, theirs[i]))),
};
