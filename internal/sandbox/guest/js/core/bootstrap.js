// The first script: it gives the library its `require`, and loads what every isolate starts with.

/** @param {typeof import("native")} native */
module.exports = function bootstrap(native) {
  const { load } = native;
  const uncurry = Function.prototype.bind.bind(Function.prototype.call);
  const slice = uncurry(String.prototype.slice);
  const indexOf = uncurry(String.prototype.indexOf);

  /** @type {Record<string, { exports: unknown }>} */
  const loaded = Object.setPrototypeOf({ native: { exports: native } }, null);

  /** @param {string} name a path below js, such as "core/run.js" */
  function instantiate(name) {
    const folder = slice(name, 0, indexOf(name, "/"));
    const module = (loaded[name] = { exports: {} });
    try {
      load(name)((/** @type {string} */ path) => {
        const found = path[0] !== "." ? path : path[1] === "." ? slice(path, 3) : folder + slice(path, 1);
        return (loaded[found] ?? instantiate(found)).exports;
      }, module);
    } catch (error) {
      delete loaded[name]; // the stack may have been full, and a later try may have room
      throw error;
    }
    return module;
  }

  return instantiate("core/run.js").exports;
};
