// Command liar is a worker that has been taken over. For each run it sends the bytes that the run's code spells in
// hexadecimal, and then ignores the pool.
package main

import (
	"encoding/hex"
	"math"
	"os"
	"time"

	"github.com/codemode/codemode/internal/workerproto"
)

func main() {
	pipe := os.NewFile(4, "to the pool")
	in, out := workerproto.NewReader(os.NewFile(3, "from the pool"), func(workerproto.Type) int64 { return math.MaxInt32 }), workerproto.NewWriter(pipe)
	hello := workerproto.Hello{Engine: "quickjs"}
	if layer := os.Getenv("MISSING"); layer != "" {
		hello.Missing = []workerproto.MissingLayer{{Layer: layer, Reason: "an old kernel"}}
	}
	out.Add(workerproto.TypeHello, workerproto.Version, workerproto.Encode(&hello))
	_ = out.Send(workerproto.TypeReady, 0, workerproto.Encode(&workerproto.Ready{}))
	for os.Getenv("DEAF") == "" {
		frame, err := in.Read()
		if err != nil {
			return
		}
		var run workerproto.Run
		if frame.Type == workerproto.TypeRun && workerproto.Decode(frame.Body, &run) == nil {
			lies, _ := hex.DecodeString(run.Code)
			_, _ = pipe.Write(lies)
		}
	}
	time.Sleep(time.Minute)
}
