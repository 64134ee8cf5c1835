try { for (let list; ; ) list = { list } } catch {} finally { await tools.echo("still running") }

//-- boundary memory limit
//-- flags --memory 16MiB
//-- error memory
