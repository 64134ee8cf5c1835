const native = require("native");
const console = {};
["log", "info", "debug", "warn", "error"].forEach((name, level) => {
  console[name] = (...args) => void native.call("log", level, args.map(require("./inspect.js").inspect).join(" "));
});
module.exports = { console };
