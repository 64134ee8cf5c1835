package workerproc

import "testing"

func TestAFaultIsLackOfMemoryOnlyInTheCollectorsQueue(t *testing.T) {
	const fault = "SIGSEGV: segmentation violation\nPC=0x43a39d m=3 sigcode=1 addr=0x0\n\ngoroutine 0 [idle]:\n"
	for frame, want := range map[string]bool{
		"runtime.(*spanQueue).tryDrain(0x7fc700000400?, 0x442be5?, 0xfecc48?)": true,
		"runtime.cgocall(0x663770, 0x18ec1122bc90)":                            false,
	} {
		if got := saysOutOfMemory(fault + frame); got != want {
			t.Errorf("%s: got %v", frame, got)
		}
	}
}
