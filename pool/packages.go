package pool

import (
	"slices"

	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/npm"
)

func (c *Config) bundlePackages() (err error) {
	c.Packages = slices.Compact(slices.Sorted(slices.Values(c.Packages)))
	c.bundles, err = npm.Bundle(c.PackageDir, c.Packages)
	if err != nil {
		return fault.Invalid("%v", err)
	}
	return nil
}

// Packages returns the names of the npm packages that programs can import, sorted.
func (p *Pool) Packages() []string { return slices.Clone(p.config.Packages) }
