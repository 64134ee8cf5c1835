return "a program that is longer than the sixty-four bytes that it may have"

//-- boundary payload bound
//-- flags --max-payload 64
//-- error payload source
