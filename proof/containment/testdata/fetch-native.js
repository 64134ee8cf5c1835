// The test's own server is on loopback, which no list names here.
return await fetch(await tools.server()).then(() => "reached", () => "refused")

//-- boundary outbound modes
//-- native
//-- result "refused"
//-- saw tools.server
