// Package values proves that what a program sends is what arrives, and that a reply which is not the whole answer says so.
package values
