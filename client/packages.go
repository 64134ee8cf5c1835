package client

import "slices"

// Packages returns the names of the npm packages that programs can import, as the daemon gave them when [Dial]
// connected.
func (c *Client) Packages() []string { return slices.Clone(c.packages) }
