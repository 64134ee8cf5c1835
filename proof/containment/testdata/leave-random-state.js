Math.random = () => 0.5;
return 1

//-- boundary fresh isolate
//-- result 1
