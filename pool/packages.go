package pool

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/npm"
	"github.com/codemode/codemode/internal/workerproto"
)

func (c *Config) bundlePackages() (err error) {
	c.Packages = slices.Compact(slices.Sorted(slices.Values(c.Packages)))
	c.bundles, err = npm.Bundle(c.PackageDir, c.Packages)
	if err != nil {
		return fault.Invalid("%v", err)
	}
	c.digests = map[string]string{}
	for _, bundle := range c.bundles {
		name := strings.TrimSuffix(bundle.Name, workerproto.RequireSuffix)
		c.digests[name] = fmt.Sprintf("%.12x", sha256.Sum256([]byte(c.digests[name]+bundle.Text)))
	}
	return nil
}

// Packages returns the names of the npm packages that programs can import, sorted.
func (p *Pool) Packages() []string { return slices.Clone(p.config.Packages) }

// mentionedPackages returns the digests of the packages that a program may import. It is nil if there are none.
func (c *Config) mentionedPackages(program *journal.Program) (mentioned map[string]string) {
	for name, digest := range c.digests {
		mentions := func(text string) bool {
			return strings.Contains(text, `"`+name+`"`) || strings.Contains(text, "'"+name+"'") || strings.Contains(text, "`"+name+"`")
		}
		if !mentions(program.Code) && !slices.ContainsFunc(slices.Collect(maps.Values(program.Modules)), mentions) {
			continue
		}
		if mentioned == nil {
			mentioned = map[string]string{}
		}
		mentioned[name] = digest
	}
	return mentioned
}
