// How the interfaces of streams are defined, so that the console shows their hidden state as Node's does.

const { define } = require("../core/intrinsics.js");
const { defineInterface, inspectKey, isObject } = require("../webidl/idl.js");

/**
 * Returns the interface's brand check, for any value.
 * @param {Function} type
 * @param {(value: object) => boolean} has
 * @param {(self: any) => object} fieldsOf
 */
function defineShown(type, has, fieldsOf) {
  const { name } = type;
  const is = (/** @type {unknown} */ value) => isObject(value) && has(value);
  defineInterface(type, { is });
  /** @type {(this: unknown, depth: number | null, options: object, inspect: (value: unknown, options: object) => string) => unknown} */
  const shown = function (depth, options, inspect) {
    if (!is(this)) return this;
    return depth !== null && depth < 0 ? `[${name}]` : `${name} ${inspect(fieldsOf(this), { ...options, depth })}`;
  };
  define(type.prototype, inspectKey, shown);
  return is;
}

module.exports = { defineShown };
