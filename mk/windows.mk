# Wine, and the compiler for the one library that it lacks, for proof/windows. They are Debian's.
WINDOWS_PEERS := $(CURDIR)/.cache/windows

$(WINDOWS_PEERS)/wine:
	$(call link_system_program,wine,wine wine64)

$(WINDOWS_PEERS)/x86_64-w64-mingw32-gcc:
	$(call link_system_program,x86_64-w64-mingw32-gcc,gcc-mingw-w64-x86-64-win32)

.PHONY: wine
wine: $(WINDOWS_PEERS)/wine $(WINDOWS_PEERS)/x86_64-w64-mingw32-gcc
	go test -count=1 -v -timeout 30m -tags nightly ./proof/windows
