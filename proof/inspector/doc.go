// Package inspector proves the page of `codemode ui` in Chromium, on SQLite and on Postgres, with a real gateway as the
// agent's side. It also has the benchmarks of the list and of a large run.
package inspector
