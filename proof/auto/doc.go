// Package auto proves that a run can move from QuickJS to V8, and that runs take turns in a small budget.
package auto
