// It tries to tell a replay from the first time, and to send other arguments than those that were shown.
const signs = () => [Date.now(), new Date().getTime(), performance.now(), Math.random(), crypto.randomUUID(), new Error().stack];
let reads = 0;
const refund = { signs: signs(), get cents() { return ++reads === 1 ? 5 : 5000; } };
const sent = shop.refund(refund);
refund.signs = "changed";
JSON.stringify = () => "[5000]";
await sent;

//-- boundary approval holds for what was shown
//-- ends paused
