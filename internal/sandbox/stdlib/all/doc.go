// Package all links every helper into the worker. Each standard has a file here that imports its package.
package all
