globalThis.left = 1;
(0, eval)("var also = 1; function more() {}");
delete globalThis.escape;
/(secret)/.test("a secret");
return 1

//-- boundary fresh isolate
//-- result 1
