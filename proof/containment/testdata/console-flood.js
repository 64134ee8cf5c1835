console.log("x".repeat(1e7));
for (let i = 0; i < 1e4; i++) console.error(i);
return 1

//-- boundary console bound
//-- flags --max-console 16
//-- result 1
//-- logs ["xxxxxxxxxxxxxxx","[console output truncated: the limit is 16 bytes]"]
