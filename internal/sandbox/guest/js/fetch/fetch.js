// fetch. A run that may not use it loads nothing more.

const native = require("native");
const { Error, Promise, TypeError } = require("../core/intrinsics.js");

module.exports = {
  /** @param {unknown} input @param {unknown} init */
  fetch(input, init = undefined) {
    const site = new Error(); // by the time of the reply, the program's frames are gone
    return new Promise((resolve, reject) => {
      if (!native.call("outbound")) throw new TypeError("Network access is disabled for this execution");
      if (arguments.length === 0) throw new TypeError("fetch needs a URL or a Request");
      require("./exchange.js").start(require("./request.js").toRequestState(input, init), site, resolve, reject);
    });
  },
};
