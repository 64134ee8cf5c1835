//go:build nightly

package capacity

import (
	"context"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
)

// deploy/codemode.service has such a /proc, by ProtectProc.
func TestRunsTakeTurnsWhereProcHidesWorkers(t *testing.T) {
	const hidden = `exec unshare --mount sh -c 'mount -t proc -o hidepid=2 proc /proc &&
		exec setpriv --reuid=65534 --regid=65534 --clear-groups "$0" serve --listen=127.0.0.1:0 --admin= "$@"' "$0" "$@"`
	c, _ := serve(t, nil, hidden, commandForAnyUser(t), "--engine=quickjs", "--memory-budget=1GiB")
	ctx, cancel := context.WithCancel(t.Context())
	var loops sync.WaitGroup
	defer loops.Wait()
	defer cancel()
	for range 4 {
		begun := make(chan codemode.Log, 1)
		request := codemode.Request{Code: "console.log(1); for (;;);", OnLog: func(log codemode.Log) { begun <- log }}
		loops.Go(func() { _, _ = c.Execute(ctx, request) })
		testbed.Await(t, "an endless run to begin", begun)
	}
	testbed.WantValue(t, testbed.Run(t, c, "6 * 7"), "42")
}
