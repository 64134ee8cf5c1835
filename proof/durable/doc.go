// Package durable proves, with real processes and real stores, that runs outlive them and repeat no write. It also has
// the hostile programs that try the journal, the stores of earlier releases, and the benchmarks.
package durable
