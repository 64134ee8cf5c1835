[[[[1]]]]

//-- boundary nesting bound
//-- flags --max-nesting 3
//-- error syntax nests too deep
