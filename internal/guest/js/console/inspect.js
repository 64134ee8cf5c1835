const { JSON, String } = require("../core/intrinsics.js");
module.exports = { inspect: (v) => (typeof v === "object" ? JSON.stringify(v) : String(v)) };
