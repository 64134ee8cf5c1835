throw "x".repeat(5000)

//-- boundary payload bound
//-- flags --max-payload 4KiB
//-- error payload threw
