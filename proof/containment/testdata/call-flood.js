return (await Promise.allSettled(Array.from({ length: 1000 }, (_, i) => tools.echo(i)))).filter(({ status }) => status === "fulfilled").length

//-- boundary call bounds
//-- flags --max-calls 3 --max-calls-in-flight 1
//-- result 3
//-- saw tools.echo tools.echo tools.echo
