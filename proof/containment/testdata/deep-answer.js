let deep = [];
for (let i = 0; i < 1200; i++) deep = [deep];
return new Proxy({ deep }, {})

//-- boundary nesting bound
//-- error value nests too deep
