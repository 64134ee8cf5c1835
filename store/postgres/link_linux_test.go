package postgres_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/runstore/storetest"
)

// relay returns a URL that leads to the same database. Each piece that a client sends is first shown to pass, and the
// connection is cut behind it if that returns false.
func relay(t *testing.T, database string, pass func(piece []byte) bool) string {
	address, _ := url.Parse(database)
	target := address.Host
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for piece := make([]byte, 32<<10); ; {
			n, err := client.Read(piece)
			if err != nil {
				return
			}
			if !pass(piece[:n]) {
				_ = client.Close()
			}
			_, _ = server.Write(piece[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func TestOverABadLink(t *testing.T) {
	server := storetest.StartPostgres(t)
	putOnce := func(t *testing.T, store runstore.Store, chunk []byte) {
		record := &runstore.Record{Key: runstore.RunKey("", "a")}
		if err := store.Put(t.Context(), runstore.Change{Record: record, Append: [][]byte{chunk}}); err != nil {
			t.Fatal(err)
		}
		if stored, err := store.Get(t.Context(), record.Key); err != nil || stored.Version != record.Version || stored.Chunks != 1 {
			t.Errorf("put %+v, and got %+v, %v", record, stored, err)
		}
	}

	t.Run("the reply to COMMIT is lost", func(t *testing.T) {
		var isArmed atomic.Bool
		store := open(t, relay(t, server.NewURL(), func(piece []byte) bool {
			return !bytes.Contains(piece, []byte("commit\x00")) || !isArmed.Swap(false)
		}))
		isArmed.Store(true)
		if putOnce(t, store, []byte("entry")); isArmed.Load() {
			t.Error("no reply was lost")
		}
	})

	t.Run("an upload outlasts the idle timeout", func(t *testing.T) {
		const size, takes = 4 << 20, 7 * time.Second
		store := open(t, relay(t, server.NewURL(), func(piece []byte) bool {
			time.Sleep(takes * time.Duration(len(piece)) / size)
			return true
		}))
		putOnce(t, store, make([]byte, size))
	})
}
