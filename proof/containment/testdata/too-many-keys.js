let made = 0;
try { for (;; made++) await crypto.subtle.generateKey({ name: "AES-GCM", length: 128 }, false, ["encrypt"]) } catch { return made }

//-- boundary crypto bounds
//-- flags --max-crypto-keys 4
//-- result 4
