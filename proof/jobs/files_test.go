package jobs

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
	"github.com/codemode/codemode/toolkit"
)

func wantFile(t *testing.T, result codemode.Result, name, content string) {
	t.Helper()
	at := slices.IndexFunc(result.Files, func(file codemode.File) bool { return file.Name == name })
	if at < 0 {
		t.Fatalf("there is no %s in %s", name, testbed.Show(result))
	}
	if data, err := os.ReadFile(result.Files[at].Path); string(data) != content || result.Files[at].Bytes != int64(len(content)) {
		t.Errorf("%s has %.80q, of %d bytes, not %.80q: %v", name, data, len(data), content, err)
	}
}

func TestFilesArriveWholeInBothDirections(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		workers, given := testbed.New(t, pool.Config{Engine: engine}), strings.Repeat("a\xff\x00", 200_000)
		for _, executor := range []codemode.Executor{workers, testbed.Moving{Executor: workers}} {
			result := testbed.Execute(t, executor, codemode.Request{
				Files: codemode.Files{Dir: t.TempDir(), Given: map[string]codemode.GivenFile{"in": {Data: []byte(given)}, "empty": {}}},
				Code: `await codemode.save("copy.bin", await codemode.load("in"));
					await codemode.save("é.txt", "x" + "😀".repeat(200000));
					await codemode.save("empty", await codemode.load("empty"));
					await codemode.save("twice", "long"); await codemode.save("twice", new Uint16Array([0, 0x6261]).subarray(1));
					const size = (await codemode.load("twice")).length;
					for (let i = 0; i < 5; i++) codemode.save("unawaited", String(i), { append: true });
					size`,
			})
			testbed.WantValue(t, result, "2")
			for name, content := range map[string]string{"copy.bin": given, "é.txt": "x" + strings.Repeat("😀", 200000), "empty": "", "twice": "ab", "unawaited": "01234"} {
				wantFile(t, result, name, content)
			}
		}
	})
}

func TestAFileThatCannotBeSavedSaysWhyAndLeavesNoPart(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		workers, dir := testbed.New(t, pool.Config{Engine: engine}), t.TempDir()
		run := func(code string) codemode.Result {
			return testbed.Execute(t, workers, codemode.Request{Code: code, Files: codemode.Files{Dir: dir, MaxBytes: 400_000}})
		}
		for _, name := range []string{"../x", "/tmp/x", `..\x`, "a/b", "..", ".bashrc", "", "C:x", "nul.txt", "COM1", "x.", "a\nb", "a\x00", "a\u202etxt.exe", strings.Repeat("x", 201)} {
			testbed.WantError(t, run("await codemode.save("+jsonx.Format(name)+`, "x")`), codemode.KindThrow, "cannot be the name of a file")
			testbed.WantError(t, run("await codemode.load("+jsonx.Format(name)+")"), codemode.KindThrow, "There is no file")
		}
		for code, message := range map[string]string{
			`await codemode.save("a", "x".repeat(500000))`:                                 "--max-file-bytes",
			`await codemode.save("a", {})`:                                                 "JSON.stringify",
			`await codemode.save(7, "")`:                                                   "must be a string",
			`await codemode.save("a", "", { apend: true })`:                                "only option",
			`await __callTool("codemode.files", "save", { name: "a", offset: 1e12 }, "x")`: "from its start",
		} {
			testbed.WantError(t, run(code), codemode.KindThrow, message)
		}
		if left, _ := filepath.Glob(filepath.Join(dir, "*/*/*")); left != nil {
			t.Error(left)
		}
		wantFile(t, run(`await codemode.save("a", "kept"); await codemode.save("a", "x".repeat(500000), { append: true })`), "a", "kept")
		wantFile(t, run(`await codemode.save("b", "kept"); await codemode.save("B", "")`), "b", "kept")
	})
}

func TestADiskThatTakesNoMoreIsAClearError(t *testing.T) {
	testbed.NeedLinux(t)
	dir := t.TempDir()
	command := exec.Command("sh", "-c", `ulimit -f 100; exec "$@"`, "sh", testbed.Command(t), "run", "--output-dir", dir, "-e", `await codemode.save("a.csv", "x".repeat(1e6))`)
	said, err := command.CombinedOutput()
	if left, _ := filepath.Glob(filepath.Join(dir, "*/*/*")); err == nil || left != nil || !strings.Contains(string(said), `"a.csv" could not be saved: file too large`) {
		t.Errorf("%v, %v: %s", err, left, said)
	}
}

func openDurable(t *testing.T, engine pool.Engine, path string, config durable.Config) *durable.Executor {
	store, err := sqlite.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	config.Store = store
	executor, err := durable.New(testbed.New(t, pool.Config{Engine: engine}), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = executor.Close(), store.Close() })
	return executor
}

func TestNeitherAReplayNorARehearsalWritesAFileAgain(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		path := filepath.Join(t.TempDir(), "runs.db")
		request := codemode.Request{
			Code:  `for (const n of [1, 2]) { await codemode.save("log", "before" + n, { append: true }); await t.pay({ n }) } await codemode.save("log", "!", { append: true })`,
			Files: codemode.Files{Dir: t.TempDir()}, Providers: new(ledger).providers(), Plan: true,
		}
		paused := testbed.Execute(t, openDurable(t, engine, path, durable.Config{}), request)
		wantFile(t, paused, "log", "before1")
		request.RunID = paused.RunID
		result, err := openDurable(t, engine, path, durable.Config{}).Resume(t.Context(), request, paused.Plan.Approve())
		if err != nil {
			t.Fatal(err)
		}
		wantFile(t, result, "log", "before1before2!")

		time.Sleep(5 * time.Millisecond)
		openDurable(t, engine, path, durable.Config{MaxAge: time.Millisecond})
		testbed.Eventually(t, "the files to go with their run", func() bool {
			left, _ := os.ReadDir(request.Files.Dir)
			return len(left) == 0
		})
	})
}

func TestFilesStayInTheirConversation(t *testing.T) {
	config := toolkit.Config{Files: codemode.Files{Dir: t.TempDir()}, OutputTokens: 400}
	kit := newKit(t, nil, config)
	in := func(identity, conversation string) model {
		return model{kit.Toolkit, t, codemode.WithConversation(codemode.WithIdentity(t.Context(), identity), conversation)}
	}
	first := in("ada", "1").execute(`await codemode.save("a", "first")`, `"files":[{"name":"a","bytes":5,"path"`)
	in("ada", "1").execute(`await codemode.save("a", "second")`)
	wantFile(t, first.Result, "a", "first")
	const load = `new TextDecoder().decode(await codemode.load("a"))`
	in("ada", "1").execute(load, `"second"`)
	in("ada", "2").execute(load, "There is no file")
	in("bob", "1").execute(load, "There is no file")

	cut := in("ada", "1").execute(`Array.from({ length: 5000 }, (_, i) => i)`, "The whole result is kept")
	if len(cut.Text) > 1600 {
		t.Error(cut.Text)
	}
	in("ada", "1").execute(`JSON.parse(new TextDecoder().decode(await codemode.load("`+cut.Files[0].Name+`"))).length`, "5000")
}

func TestARemoteCallerGetsItsOwnFilesAndNamesNoPath(t *testing.T) {
	d, err := daemon.New(daemon.Config{Files: codemode.Files{Dir: t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	listener, err := d.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	caller, err := client.Dial(t.Context(), client.Config{URL: "ws://" + listener.String()})
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	files := codemode.Files{Dir: t.TempDir(), Given: map[string]codemode.GivenFile{"in": {Data: []byte("ab")}}}
	result := testbed.Execute(t, caller, codemode.Request{Files: files, Code: `await codemode.save("out", new TextDecoder().decode(await codemode.load("in")).repeat(200000))`})
	wantFile(t, result, "out", strings.Repeat("ab", 200000))
	if caller.ReadFile(codemode.WithIdentity(t.Context(), "bob"), result.Files[0], io.Discard) == nil {
		t.Error("another identity read the file")
	}
	response, err := http.Post("http://"+listener.String()+"/v1/execute", "application/json", strings.NewReader(`{"code": "1", "files": {"a": {"path": "doc.go"}}}`))
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusBadRequest {
		t.Error(response, err)
	}
}
