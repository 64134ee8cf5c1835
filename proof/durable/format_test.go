//go:build linux

package durable

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// The files testdata/format-N.db were written by the first build with that version of the stored format. Every later
// build must go on with their runs, so never write one again. For a new version, add a file:
//
//	make test ARGS='./proof/durable -run TestWriteAStore -write-store testdata/format-N.db'
var writeStore = flag.String("write-store", "", "write a store for later builds to open")

// observe reads all that a journal must give back, and hands it to a tool, so that a replay which differs is a mismatch.
const observe = `
	const observe = async () => {
		const order = [];
		await Promise.all([
			shop.get(1).then(() => order.push("call")),
			new Promise((wake) => setTimeout(wake, 5)).then(() => order.push("timer")),
			Promise.race([shop.get(2), shop.get(3)]).then((winner) => order.push(winner)),
		]);
		const key = await crypto.subtle.generateKey({name: "AES-GCM", length: 128}, true, ["encrypt"]);
		const response = await fetch("https://shop.test/notes", {method: "POST", body: "note"});
		return shop.credit([
			order, Date.now(), new Date().toISOString(), performance.now(), Math.random(), crypto.randomUUID(),
			crypto.getRandomValues(new Uint32Array(1))[0], (await crypto.subtle.exportKey("jwk", key)).k,
			response.status, await response.text(), await shop.fail().catch((error) => [error.message, error.data]),
		]);
	};`

// keptRequest grants what the kept runs use, and counts their writes.
func keptRequest(writes *int) codemode.Request {
	echo := func(_ context.Context, arg json.RawMessage) (any, error) { return arg, nil }
	write := func(_ context.Context, arg json.RawMessage) (any, error) {
		*writes++
		var seen []any
		if json.Unmarshal(arg, &seen) == nil {
			return len(seen), nil
		}
		return arg, nil
	}
	fail := func(context.Context, json.RawMessage) (any, error) {
		return nil, &codemode.ToolError{Message: "busy", Data: json.RawMessage(`{"status":429}`)}
	}
	fetch := func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error) {
		*writes++
		return codemode.FetchResponse{Status: 201, Body: []byte("noted")}, nil
	}
	tools := []codemode.Tool{tool("get", true, echo), tool("fail", true, fail), tool("credit", false, write), needingApproval(tool("refund", false, write))}
	return codemode.Request{
		Providers: []codemode.Provider{{Name: "shop", Tools: tools}},
		Outbound:  codemode.Outbound{Fetch: fetch},
		Modules:   map[string]string{"money": "export const cents = (n: number) => n * 100"},
		Inputs:    map[string]json.RawMessage{"amount": json.RawMessage("5")},
	}
}

const (
	pausedProgram = `import { cents } from "money";` + observe + `
		console.log("observing");
		[await observe(), await shop.refund(cents(amount))]`

	failedProgram = observe + `await shop.credit([Date.now(), Math.random(), crypto.randomUUID()]); null.x`
	mendedProgram = observe + `await shop.credit([Date.now(), Math.random(), crypto.randomUUID()])`
)

func TestWriteAStore(t *testing.T) {
	if *writeStore == "" {
		t.Skip("give -write-store FILE")
	}
	store := openSQLite(t, *writeStore)
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := newExecutor(t, pool.Config{Engine: engine}, store)
		for _, run := range []struct {
			id, session, code string
			ends              codemode.Kind
		}{
			{"paused", "", pausedProgram, codemode.KindPaused},
			{"failed", "", failedProgram, codemode.KindThrow},
			{"turn-1", string(engine), `import { cents } from "money";` + observe + `class Cart { total = cents(amount) } let seen = await observe()`, ""},
			{"turn-2", string(engine), `const cart = new Cart(); function total() { return cart.total + seen } null.x`, codemode.KindThrow},
		} {
			request := keptRequest(new(int))
			request.RunID, request.Session, request.Code = string(engine)+"-"+run.id, run.session, run.code
			if result := testbed.Execute(t, executor, request); (result.Error == nil) != (run.ends == "") || result.Error != nil && result.Error.Kind != run.ends {
				t.Fatalf("%s ended with %v", run.id, result.Error)
			}
		}
	})
}

func TestStoresOfEarlierBuilds(t *testing.T) {
	stores, _ := filepath.Glob("testdata/format-*.db")
	if len(stores) == 0 {
		t.Fatal("there is no store in testdata")
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for _, kept := range stores {
			content, err := os.ReadFile(kept)
			must(t, err)
			path := newPath(t)
			must(t, os.WriteFile(path, content, 0o600))
			executor := newExecutor(t, pool.Config{Engine: engine}, openSQLite(t, path))

			for _, wrote := range testbed.Engines { // a run goes on with either engine
				writes := 0
				paused := keptRequest(&writes)
				paused.RunID, paused.Code = string(wrote)+"-paused", pausedProgram
				pending := testbed.Execute(t, executor, paused).Pending
				if len(pending) != 1 {
					t.Fatalf("%s: %s has %v pending", kept, paused.RunID, pending)
				}
				result, err := executor.Resume(t.Context(), paused, codemode.Decision{Index: pending[0].Index, Approve: true})
				must(t, err)
				wantValue(t, result, "[11,500]")

				mended := keptRequest(&writes)
				mended.RetryOf, mended.Code = string(wrote)+"-failed", mendedProgram
				wantValue(t, testbed.Execute(t, executor, mended), "3")
				wantValue(t, testbed.Execute(t, executor, codemode.Request{Session: string(wrote), Code: "const seen = 1; [total(), cents(2)]"}), "[501,200]")
				if writes != 1 {
					t.Errorf("%s: %d writes were made, and only the refund was left", kept, writes)
				}
			}
		}
	})
}
