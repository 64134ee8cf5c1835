package pool

import (
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// plenty is a limit that a pool never comes near, so that what is used of it need not be counted.
const plenty = 1 << 14

// processesThatFit returns how many workers the limits on files and threads leave room for, and at least one. Go and
// V8 both die when they cannot start a thread, so the pool stays clear of those limits, and callers queue.
func processesThatFit(engine Engine) int {
	// A worker has three pipes, its standard error, a poller, a pidfd and its statm, and twice as many while it starts.
	const filesForEach, filesKept = 8, 16
	threadsForEach, threadsKept := 8, 6+runtime.GOMAXPROCS(0)
	if engine != QuickJS {
		threadsForEach = 14
	}
	files := freeFiles() - filesKept
	threads := min(freeUserThreads(), freeCgroupThreads()) - threadsKept
	return max(min((files-files/4)/filesForEach, threads/threadsForEach), 1) // callers' connections need files too
}

func softLimit(resource int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

func freeFiles() int {
	limit := softLimit(unix.RLIMIT_NOFILE)
	if limit >= plenty {
		return limit
	}
	open, _ := os.ReadDir("/proc/self/fd") // without it, none are counted
	return limit - len(open)
}

// freeUserThreads reads `ulimit -u`, which counts all threads of the user, and does not hold for root.
func freeUserThreads() int {
	free := softLimit(unix.RLIMIT_NPROC)
	if free >= plenty || os.Getuid() == 0 {
		return math.MaxInt32
	}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		var stat syscall.Stat_t
		_, notProcess := strconv.Atoi(process.Name())
		if notProcess == nil && syscall.Stat("/proc/"+process.Name()+"/task", &stat) == nil && int(stat.Uid) == os.Getuid() {
			free -= int(stat.Nlink) - 2 // a folder has a link for each folder in it, and two of its own
		}
	}
	return free
}

// freeCgroupThreads returns the least that pids.max leaves, in this process's cgroup and those above it.
func freeCgroupThreads() int {
	free := math.MaxInt32
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 || parts[1] != "" && parts[1] != "pids" {
			continue
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			folder := path.Join("/sys/fs/cgroup", parts[1], group)
			if most, limited := readNumber(folder + "/pids.max"); limited {
				current, _ := readNumber(folder + "/pids.current")
				free = min(free, most-current)
			}
			if group == "/" {
				break
			}
		}
	}
	return free
}

func readNumber(file string) (int, bool) {
	text, _ := os.ReadFile(file) // a missing file has no number
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return n, err == nil
}
