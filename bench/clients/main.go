// Command clients prints the rows for Go: the median milliseconds of an empty run, and of 100 calls in a row, over a
// WebSocket on loopback. Its argument is the number of rounds, and CODEMODE_COMMAND names the daemon.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
)

const warmUp = 5

var programs = []struct{ code, value string }{
	{"return 1", "1"},
	{"let n = 0; for (let i = 0; i < 100; i++) n = await tools.next({ n }); return n", "100"},
}

type input struct {
	N int `json:"n"`
}

func main() {
	rounds, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil || rounds < 1 {
		log.Fatal("usage: clients ROUNDS")
	}
	for _, engine := range []string{"quickjs", "v8"} {
		if err := measure(engine, rounds); err != nil {
			log.Fatal(err)
		}
	}
}

func measure(engine string, rounds int) error {
	ctx := context.Background()
	daemon := exec.Command(os.Getenv("CODEMODE_COMMAND"), "serve", "--listen=127.0.0.1:0", "--admin=", "--engine="+engine)
	address, err := start(daemon)
	if err != nil {
		return err
	}
	defer func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}()
	executor, err := client.Dial(ctx, client.Config{URL: "ws://" + address})
	if err != nil {
		return err
	}
	defer func() { _ = executor.Close() }()

	next := codemode.NewTool("next", "", func(_ context.Context, in input) (int, error) { return in.N + 1, nil })
	providers := []codemode.Provider{{Name: "tools", Tools: []codemode.Tool{next}}}
	row := "| Go client, WebSocket, " + engine + " |"
	for _, program := range programs {
		var times []time.Duration
		for range warmUp + rounds {
			began := time.Now()
			result, err := executor.Execute(ctx, codemode.Request{Code: program.code, Providers: providers})
			switch {
			case err != nil:
				return err
			case result.Error != nil:
				return result.Error
			case string(result.Value) != program.value:
				return fmt.Errorf("the program returned %s", result.Value)
			}
			times = append(times, time.Since(began))
		}
		times = times[warmUp:]
		slices.Sort(times)
		row += fmt.Sprintf(" %.2f |", times[rounds/2].Seconds()*1000)
	}
	fmt.Println(row)
	return nil
}

// start starts a daemon, and returns the address that it logs.
func start(daemon *exec.Cmd) (string, error) {
	stderr, err := daemon.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := daemon.Start(); err != nil {
		return "", err
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var record struct{ Msg, Listen string }
		if json.Unmarshal(lines.Bytes(), &record) == nil && record.Msg == "serving" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return record.Listen, nil
		}
	}
	return "", errors.Join(errors.New("the daemon did not start"), daemon.Wait())
}
