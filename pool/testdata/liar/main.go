// Command liar is a worker that has been taken over. For each run it sends the bytes that the run's code spells in
// hexadecimal, and then ignores the pool.
package main

import (
	"encoding/hex"
	"math"
	"os"
	"time"

	"github.com/codemode/codemode/internal/wire"
)

func main() {
	pipe := os.NewFile(4, "to the pool")
	in, out := wire.NewReader(os.NewFile(3, "from the pool"), func(wire.Type) int64 { return math.MaxInt32 }), wire.NewWriter(pipe)
	hello := wire.Hello{Engine: "quickjs"}
	if layer := os.Getenv("MISSING"); layer != "" {
		hello.Missing = []wire.MissingLayer{{Layer: layer, Reason: "an old kernel"}}
	}
	out.Add(wire.TypeHello, wire.Version, wire.Encode(&hello))
	_ = out.Send(wire.TypeReady, 0, wire.Encode(&wire.Ready{}))
	for os.Getenv("DEAF") == "" {
		frame, err := in.Read()
		if err != nil {
			return
		}
		var run wire.Run
		if frame.Type == wire.TypeRun && wire.Decode(frame.Body, &run) == nil {
			lies, _ := hex.DecodeString(run.Code)
			_, _ = pipe.Write(lies)
		}
	}
	time.Sleep(time.Minute)
}
