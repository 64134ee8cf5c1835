package main

func Example() {
	main()
	// Output:
	// open orders: 2
	// [{"name":"North Bakery","total":12.5},{"name":"Harbour Books","total":49.99}]
}
