//go:build linux

package deploy

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

var glibc = regexp.MustCompile(`^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv))\.so\.\d+$`)

func TestBundle(t *testing.T) {
	t.Parallel()
	archive := made(t, "dist/*.tar.gz")
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("tar", "-xzf", archive, "-C", folder).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
	if entries, _ := os.ReadDir(folder); len(entries) != 1 || entries[0].Name() != name {
		t.Fatalf("want only %s at the top, and found %v", name, entries)
	}
	bundle, link := filepath.Join(folder, "moved elsewhere"), filepath.Join(t.TempDir(), "codemode")
	if err := os.Rename(filepath.Join(folder, name), bundle); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(filepath.Join(bundle, "bin/codemode"), link); err != nil {
		t.Fatal(err)
	}
	libraries, _ := filepath.Glob(filepath.Join(bundle, "lib/*"))

	for how, program := range map[string]string{"directly": filepath.Join(bundle, "bin/codemode"), "through a symlink": link} {
		t.Run("runs V8 "+how, func(t *testing.T) {
			d := serve(t, nil, program, freeAddress(t), freeAddress(t), "serve", "--engine=v8")
			_, answer := post(d.listen, `{"code": "new Intl.NumberFormat('de-DE').format(1234.5)"}`)
			if !strings.Contains(answer, `"result":"1.234,5"`) || !strings.Contains(answer, `"engine":"v8"`) {
				t.Fatal(answer)
			}
			checkMappings(t, d, filepath.Join(bundle, "bin/codemode-v8"), libraries)
		})
	}

	t.Run("has only relative run paths", func(t *testing.T) {
		programs, _ := filepath.Glob(filepath.Join(bundle, "bin/*"))
		for _, path := range slices.Concat(programs, libraries) {
			for _, entry := range runPath(t, path) {
				if !strings.HasPrefix(entry, "$ORIGIN") {
					t.Errorf("%s looks in %q", filepath.Base(path), entry)
				}
			}
		}
	})

	t.Run("has licences and docs", func(t *testing.T) {
		for _, path := range []string{"README.md", "LICENSE", "docs/deploying.md", "licenses/nodejs/LICENSE", "licenses/go/LICENSE", "licenses/modernc.org/libquickjs/LICENSE"} {
			if info, err := os.Stat(filepath.Join(bundle, path)); err != nil || info.Size() == 0 {
				t.Errorf("%s is missing or empty", path)
			}
		}
		for line := range strings.Lines(read(t, bundle, "licenses/INDEX")) {
			name := strings.Fields(line)[0]
			if texts, _ := os.ReadDir(filepath.Join(bundle, "licenses", name)); len(texts) == 0 && name != "libsqlite" { // in the public domain
				t.Errorf("there is no licence for %s", line)
			}
		}
	})
}

// checkMappings wants the daemon's worker to have loaded all these libraries, and no other but glibc's.
func checkMappings(t *testing.T, d *daemon, worker string, want []string) {
	t.Helper()
	workers := testbed.Children(d.Process.Pid)
	if len(workers) == 0 {
		t.Fatal("there is no worker")
	}
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", workers[0]))
	if os.IsPermission(err) { // only root may look into a worker, so ask the loader what it would do
		ldd := exec.Command("ldd", worker)
		ldd.Env = []string{}
		maps, err = ldd.Output()
	}
	if err != nil {
		t.Fatal(err)
	}
	loaded := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)\s(/.*?)(?: \(0x\w+\))?$`).FindAllStringSubmatch(string(maps), -1) {
		path := filepath.Clean(match[1])
		loaded[path] = true
		if strings.Contains(path, ".so") && slices.Contains(want, path) == glibc.MatchString(filepath.Base(path)) {
			t.Errorf("the worker loaded %s: glibc must be the system's, and all else the bundle's", path)
		}
	}
	for _, path := range want {
		if !loaded[path] {
			t.Errorf("the worker did not load %s", path)
		}
	}
}

func runPath(t *testing.T, path string) (entries []string) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, err := file.DynString(tag)
		if err != nil {
			t.Fatal(err)
		}
		for _, list := range lists {
			entries = append(entries, filepath.SplitList(list)...)
		}
	}
	return entries
}
