// Package repeats proves that no write is made twice and none unapproved, with default settings. Its tests start the
// gateway, and judge it by the ledger of a server that they run themselves.
package repeats
