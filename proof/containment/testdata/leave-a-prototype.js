Object.prototype.polluted = 1;
Array.prototype.push = null;
URL.prototype.toString = () => "bent";
Object.freeze(Error.prototype);
Object.getPrototypeOf(async function* () {}).polluted = 1;
return 1

//-- boundary fresh isolate
//-- result 1
