const calls = [tools.echo("é".repeat(3000)), tools.echo("x".repeat(3000), "x".repeat(3000)), __callTool("tools", "x".repeat(5000))];
return (await Promise.allSettled(calls)).map(({ status }) => status)

//-- boundary payload bound
//-- flags --max-payload 4KiB
//-- result ["rejected","rejected","rejected"]
