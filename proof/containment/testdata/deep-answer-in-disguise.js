// On V8 the guest's check reads an array's items before the serialiser does, so only the pool sees this one's depth.
let deep = [], looks = 0;
for (let i = 0; i < 1200; i++) deep = [deep];
return Object.defineProperty([], 0, { get: () => (looks++ ? deep : 1), enumerable: true })

//-- boundary nesting bound
//-- error value nests too deep
//-- on v8
