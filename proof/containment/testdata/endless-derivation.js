const key = await crypto.subtle.importKey("raw", new Uint8Array(8), "PBKDF2", false, ["deriveBits"]);
await crypto.subtle.deriveBits({ name: "PBKDF2", hash: "SHA-512", salt: new Uint8Array(8), iterations: 4e9 }, key, 512)

//-- boundary crypto bounds
//-- flags --timeout 300ms --grace 20s
//-- error timeout
