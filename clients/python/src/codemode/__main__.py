"""`python -m codemode` is the `codemode` command."""

from ._command import main

main()
