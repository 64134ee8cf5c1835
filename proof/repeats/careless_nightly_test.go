//go:build linux && nightly

package repeats

import (
	"flag"
	"testing"

	"github.com/codemode/codemode/internal/runstore/storetest"
)

var conversations = flag.Int("conversations", 5000, "how many there are on each store")

// A run whose gateway is killed waits for its lease to end, so many conversations go on at once.
const atOnce, killEvery = 100, 400

func TestCarelessModelsOnSQLite(t *testing.T) {
	live(t, *conversations, atOnce, killEvery, newStore(t))
}

func TestCarelessModelsOnPostgres(t *testing.T) {
	live(t, *conversations, atOnce, killEvery, "--store="+storetest.StartPostgres(t).NewURL())
}

func TestCarelessModelsInMemory(t *testing.T) {
	live(t, *conversations, atOnce, 0)
}
