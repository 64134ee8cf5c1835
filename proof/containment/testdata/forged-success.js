Promise.prototype.constructor = Object;
Promise.prototype.then = function (resolve) { resolve("forged") };
throw new Error("the truth")

//-- boundary answer envelope
//-- error throw the truth
