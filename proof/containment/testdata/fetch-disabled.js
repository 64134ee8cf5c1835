return await fetch("https://example.test/").catch((error) => error.message)

//-- boundary outbound modes
//-- result "Network access is disabled for this execution"
