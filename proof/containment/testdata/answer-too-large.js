return "é".repeat(3000)

//-- boundary payload bound
//-- flags --max-payload 4KiB
//-- error payload answer
