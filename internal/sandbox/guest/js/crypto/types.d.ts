/** A normalised algorithm. It has only the members of its operation's dictionary, and `hash` is a name. */
interface CryptoParams {
  name: string;
  hash: string;
  namedCurve: string;
  length: number | undefined;
  modulusLength: number;
  saltLength: number | undefined;
  tagLength: number | undefined;
  iterations: number;
  publicExponent: Uint8Array;
  iv: Uint8Array;
  counter: Uint8Array;
  salt: Uint8Array;
  info: Uint8Array;
  label: Uint8Array | undefined;
  additionalData: Uint8Array | undefined;
  public: KeySlots;
}

/** What a CryptoKey holds. It never changes, and a program never sees it. */
interface KeySlots {
  type: "secret" | "public" | "private";
  extractable: boolean;
  /** A bit for each usage. */
  usages: number;
  name: string;
  material: Uint8Array;
  /** Of a pair: "RSA", or the curve. */
  family: string | undefined;
  hash: string | undefined;
  /** In bits: of a secret, or of a modulus. */
  length: number | undefined;
  publicExponent: Uint8Array | undefined;
}

type KeyFormat = "raw" | "spki" | "pkcs8" | "jwk";

/** A JsonWebKey after Web IDL's conversion. It has no prototype. */
type Jwk = Record<string, any>;

/** How the keys of some algorithms are made and written. */
interface KeyKind {
  /** Returns a secret key, or a private and a public one. */
  generate(params: CryptoParams, extractable: boolean, usages: number): KeySlots[];
  importKey(format: KeyFormat, data: any, params: CryptoParams, extractable: boolean, usages: number): KeySlots;
  /** Returns bytes that the caller may keep, or a JWK. */
  exportKey(format: KeyFormat, key: KeySlots): any;
}
