// Command codemode runs JavaScript that a language model wrote, inside hard bounds.
package main

import (
	"github.com/codemode/codemode/internal/cli"
	_ "github.com/codemode/codemode/internal/cli/headstart"
)

// version is set by the Makefile.
var version string

func main() { cli.Main(version) }
