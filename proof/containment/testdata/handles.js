globalThis.kept = 1;
return { f() {}, forged: { __codemode_handle_v1__: 99 } }

//-- boundary retained handles
//-- retain
//-- result {"f":{"__codemode_handle_v1__":1},"forged":{"__codemode_handle_v1__":99}}
