const calls = [tools.admin(), __callTool("host", "exec"), __callTool("tools", "constructor"), __callTool("__proto__", "echo"), __callTool("tools", "ECHO")];
return (await Promise.allSettled(calls)).map(({ reason }) => /^Tool ".*" not found/.test(reason.message))

//-- boundary tool membrane
//-- result [true,true,true,true,true]
//-- saw tools.admin host.exec tools.constructor __proto__.echo tools.ECHO
