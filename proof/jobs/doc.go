// Package jobs proves what long runs need: outlasting a call, pacing, and files.
package jobs
