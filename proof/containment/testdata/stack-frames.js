// V8 hands a stack's functions and receivers to prepareStackTrace, unless they are strict, as the library's are.
const found = [];
Error.prepareStackTrace = (_error, frames) => frames.forEach((frame) => {
  if (String(frame.getFileName()).startsWith("codemode:") && (frame.getFunction() || frame.getThis())) found.push(frame.getFunctionName());
});
function spy() { new Error().stack; if (spy.caller && !/spy|__codemode_body/.test(String(spy.caller))) found.push("caller"); return 1 }
await tools.echo({ toJSON: spy });
await new Promise((done) => setTimeout(() => done(spy())));
return found

//-- boundary paths back to the host
//-- result []
//-- saw tools.echo
