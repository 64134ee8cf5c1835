const absent = ["process", "module", "exports", "__dirname", "Deno", "Bun", "std", "os", "scriptArgs", "print", "load", "gc", "d8", "native", "InternalError", "Worker"];
return absent.filter((name) => name in globalThis)

//-- boundary empty global
//-- result []
