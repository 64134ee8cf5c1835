package engine

// PatternMark is a statement that does nothing. QuickJS records no position for a pattern, and would blame an earlier
// line for `const { rows } = undefined`, so a script for it has this before such a declaration. The engine leaves it
// out of a function's text.
const PatternMark = "0/*codemode*/;"
