setInterval(() => { console.log("left over"); tools.echo(1) }, 1);
new FinalizationRegistry(() => console.log("left over")).register({}, 1);
return 1

//-- boundary fresh isolate
//-- result 1
