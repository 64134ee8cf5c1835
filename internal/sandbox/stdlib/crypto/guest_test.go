package crypto_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func TestCostlyWorkEndsWithItsRun(t *testing.T) {
	const derive = `const key = await crypto.subtle.importKey("raw", new Uint8Array(8), "PBKDF2", false, ["deriveBits"]);
		const derive = (iterations, salt, bits) => crypto.subtle.deriveBits({ name: "PBKDF2", hash: "SHA-512", salt: new Uint8Array(salt), iterations }, key, bits);`
	programs := map[string]string{
		"a billion rounds":            derive + `await derive(1e9, 8, 256)`,
		"many blocks of few rounds":   derive + `await derive(1000, 0, 8e7)`,
		"a long salt for every block": derive + `await derive(1, 8e6, 8e7)`,
		"node's pbkdf2":               `require("node:crypto").pbkdf2Sync("a", "b", 2e9, 64, "sha3-512")`,
		"the largest RSA keys": `for (;;) await crypto.subtle.generateKey(
			{ name: "RSA-PSS", hash: "SHA-256", modulusLength: 4096, publicExponent: Uint8Array.of(1, 0, 1) }, true, ["sign"]).catch(() => {})`,
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		// With this grace, a worker that did not stop of itself would keep the next run waiting and then be replaced.
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1, Limits: codemode.Limits{Grace: 10 * time.Second}})
		for name, code := range programs {
			result := testbed.Execute(t, executor, codemode.Request{Code: code, Limits: codemode.Limits{Timeout: 300 * time.Millisecond}})
			if result.Error == nil || result.Error.Kind != "timeout" {
				t.Errorf("%s: got %s", name, testbed.Show(result))
			}
			if next := testbed.Run(t, executor, `crypto.randomUUID().length`); string(next.Value) != "36" {
				t.Errorf("after %s: got %s", name, testbed.Show(next))
			}
			if stats := executor.Stats(); stats.Started != 1 {
				t.Fatalf("after %s the worker was replaced: %+v", name, stats)
			}
		}
	})
}

func TestEachRunHasItsOwnKeysAndRandomness(t *testing.T) {
	request := codemode.Request{
		Code:   `(await crypto.subtle.exportKey("jwk", await crypto.subtle.generateKey({ name: "AES-KW", length: 128 }, true, ["wrapKey"]))).k`,
		Limits: codemode.Limits{CryptoKeys: 1},
	}
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		first, second := testbed.Execute(t, executor, request), testbed.Execute(t, executor, request)
		if first.Error != nil || second.Error != nil || string(first.Value) == string(second.Value) {
			t.Errorf("got %s and %s", testbed.Show(first), testbed.Show(second))
		}
	})
}

func TestExchangesWithNode(t *testing.T) {
	node := testbed.Need(t, "CODEMODE_NODE")
	script, err := os.ReadFile("testdata/exchange.js")
	if err != nil {
		t.Fatal(err)
	}
	onNode := func(t *testing.T, call string) []byte {
		command := exec.CommandContext(t.Context(), node, "--input-type=module")
		command.Stdin, command.Stderr = strings.NewReader(string(script)+"console.log(JSON.stringify(await "+call+"))"), os.Stderr
		output, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		return output
	}
	want := []byte("[true,true,true,true,true,true,true]")
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		executor := testbed.New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		theirs := onNode(t, "exchange.make()")
		if got := testbed.Run(t, executor, string(script)+"exchange.check("+string(theirs)+")"); !testbed.SameJSON(got.Value, want) {
			t.Errorf("of Node's work, the guest says %s\n%s", testbed.Show(got), theirs)
		}
		ours := testbed.Run(t, executor, string(script)+"exchange.make()")
		if ours.Error != nil {
			t.Fatal(testbed.Show(ours))
		}
		if got := onNode(t, "exchange.check("+string(ours.Value)+")"); !testbed.SameJSON(got, want) {
			t.Errorf("of the guest's work, Node says %s\n%s", got, ours.Value)
		}
	})
}
