const grown = new ArrayBuffer(1, { maxByteLength: 2 ** 30 });
try { grown.resize(2 ** 25) } catch {}
return [typeof WebAssembly, typeof SharedArrayBuffer, Function("return typeof WebAssembly")(), grown.byteLength]

//-- boundary unmetered memory
//-- flags --memory 16MiB
//-- result ["undefined","undefined","undefined",1]
