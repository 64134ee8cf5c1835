// Math.random as the generator sfc32, for an engine that has no native.seed. Stored runs replay through it, so its
// numbers never change. engine/quickjs/random.go has the same in Go.

const { global, define } = require("./intrinsics.js");

let a = 0;
let b = 0;
let c = 0;
let counter = 0;

/** Returns the next 32 bits. */
function next() {
  const result = (a + b + counter) | 0;
  counter = (counter + 1) | 0;
  a = b ^ (b >>> 9);
  b = (c + (c << 3)) | 0;
  c = (((c << 21) | (c >>> 11)) + result) | 0;
  return result;
}

const methods = {
  random() {
    const high = next() >>> 5;
    const low = next() >>> 6;
    return (high * 2 ** 26 + low) / 2 ** 53;
  },
};
define(global.Math, "random", methods.random);

/** @type {NonNullable<typeof import("native").seed>} */
function seed(first, second, third, fourth) {
  a = first | 0;
  b = second | 0;
  c = third | 0;
  counter = fourth | 0;
  for (let i = 0; i < 12; i++) next(); // so that similar seeds part ways
}

module.exports = { seed };
