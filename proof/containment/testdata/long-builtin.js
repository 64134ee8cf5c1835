Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)

//-- boundary deadline
//-- flags --timeout 200ms
//-- error timeout
//-- worker killed
