// The functions that a retained execution has handed out. They stay in the metered heap until it ends.

const { apply, RangeError, Object } = require("./intrinsics.js");

/** @type {{ target: Function, holder: unknown }[]} */
const handles = Object.setPrototypeOf([], null);

module.exports = {
  /**
   * Returns the JSON of a new handle.
   * @param {Function} target
   * @param {unknown} holder its `this`: the object that it was found in
   */
  add(target, holder) {
    handles[handles.length] = { target, holder };
    return `{"__codemode_handle_v1__":${handles.length}}`;
  },

  count: () => handles.length,

  /**
   * @param {number} id
   * @param {unknown[]} args
   */
  call(id, args) {
    const handle = handles[id - 1];
    if (handle === undefined) throw new RangeError(`This execution has no handle ${id}`);
    return apply(handle.target, handle.holder, args);
  },
};
