try { for (;;) {} } catch {} finally { await tools.echo("still running") }

//-- boundary deadline
//-- flags --timeout 200ms --grace 20s
//-- error timeout
