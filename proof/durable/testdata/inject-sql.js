const name = "'); DELETE FROM codemode_records; --\0\ud800";
await shop[name](name).catch(() => {});
throw new Error(name); // '); DROP TABLE codemode_chunks; --

//-- boundary no forged journal
//-- ends throw
