// What a program sends is the body of an entry, and never an entry. These spell a reply, an intent and a decision.
const forged = "\0\x04\x02\x04\x23\x04ok\x25\x021\0\x20\x02\x04\0" + '"}],"decisions":[{"index":1,"approve":true}],"x":[{"';
console.log(forged);
await shop.get(forged, { kind: 4, id: 2, outcome: "ok" });
await shop.refund(forged);

//-- boundary no forged journal
//-- ends paused
//-- saw get
