// Package plans proves that one approval covers a whole job and nothing else, and that rules hold.
package plans
