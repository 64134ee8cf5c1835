package outbound

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
)

func serveOK(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error) {
	return codemode.FetchResponse{Status: 200}, nil
}

func TestInvalidModes(t *testing.T) {
	modes := []codemode.Outbound{{Fetch: serveOK, Native: true}, {AllowHosts: []string{"a.test"}}, {Fetch: serveOK, AllowHosts: []string{"a.test"}}}
	for _, entry := range []string{
		"", " a.test", "*", "*.a.test", ".a.test", "a..test", "https://a.test", "a.test/", "a.test:", "a.test:0", "a.test:65536", "a.test:x",
		":80", "u@a.test", "10.0.0.0/8", "127.1", "0x7f000001", "010.0.0.1", "[1.2.3.4]", "[::1", "fe80::1%eth0", "é.test/x",
	} {
		modes = append(modes, codemode.Outbound{Native: true, AllowHosts: []string{entry}})
	}
	for _, mode := range modes {
		_, err := New(mode, 1<<20)
		if fault, ok := errors.AsType[*codemode.Fault](err); !ok || fault.Code != codemode.FaultInvalidRequest {
			t.Errorf("%+v: %v", mode, err)
		}
	}
}

func TestKindsOfAddresses(t *testing.T) {
	for want, addresses := range map[string]string{
		"":            "1.1.1.1 172.32.0.1 100.128.0.1 223.255.255.255 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101 2002:101:101::1",
		"loopback":    "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
		"private":     "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fd00:ec2::254 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::1",
		"link-local":  "169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe",
		"NAT":         "100.64.0.0 100.100.100.200 100.127.255.255",
		"unspecified": "0.0.0.0 :: ::ffff:0.0.0.0",
		"multicast":   "224.0.0.1 239.1.1.1 ff02::1",
		"reserved":    "0.1.2.3 255.255.255.255 192.0.0.192 198.18.0.1 168.63.129.16 ::7f00:1 ::ffff:0:7f00:1 64:ff9b:1::1 2001::1 fec0::1 2001:db8::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			err := policy{}.admitAddress(endpoint{"a.test", 80}, netip.MustParseAddr(address))
			if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), address)) {
				t.Errorf("%s: wanted %q, got %v", address, want, err)
			}
		}
	}
}

func TestPolicy(t *testing.T) {
	for _, c := range []struct{ list, href, resolved, refusal string }{
		{"", "https://a.test/", "1.1.1.1", ""},
		{"", "http://169.254.169.254/", "169.254.169.254", "is a link-local"},
		{"", "http://localhost/", "127.0.0.1", "resolves to a loopback"},
		{"", "http://a.test:25/", "1.1.1.1", "another protocol"},
		{"a.test", "http://a.test:25/", "1.1.1.1", "another protocol"},
		{"a.test:25", "http://a.test:25/", "1.1.1.1", ""},
		{"A.Test.", "https://a.test:8443/", "1.1.1.1", ""},
		{"a.test", "https://a.test./", "1.1.1.1", ""},
		{"bücher.test:443", "https://xn--bcher-kva.test/", "1.1.1.1", ""},
		{"a.test:443", "http://a.test/", "1.1.1.1", "not among"},
		{"a.test", "https://b.a.test/", "1.1.1.1", "not among"},
		{"a.test", "https://a.test.b.test/", "1.1.1.1", "not among"},
		{"a.test", "https://a.test/", "10.0.0.5", "resolves to a private"},
		{"a.test localhost", "https://a.test/", "127.0.0.1", "resolves to a loopback"},
		{"a.test 10.0.0.5", "https://a.test/", "10.0.0.5", ""},
		{"a.test 10.0.0.5:80", "https://a.test/", "10.0.0.5", "resolves to a private"},
		{"10.0.0.5", "https://a.test/", "10.0.0.5", "not among"},
		{"localhost", "http://localhost:3000/", "::1", ""},
		{"localhost", "http://localhost/", "10.0.0.5", "resolves to a private"},
		{"::1", "http://[::1]:3000/", "::1", ""},
		{"[0::1]:3000", "http://[::1]:3000/", "::1", ""},
	} {
		allowed, err := newPolicy(strings.Fields(c.list))
		to, unparsed := parseTarget(c.href)
		if err != nil || unparsed != nil {
			t.Fatal(c, err, unparsed)
		}
		if err = allowed.admit(to.endpoint); err == nil {
			err = allowed.admitAddress(to.endpoint, netip.MustParseAddr(c.resolved))
		}
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

// headWith returns a valid head, with one field changed.
func headWith(field string, value any) string {
	head := map[string]any{"method": "POST", "url": "https://a.test/", "redirect": "follow"}
	head[field] = value
	text, _ := json.Marshal(head)
	return string(text)
}

func TestAWorkerIsNotTrusted(t *testing.T) {
	served := 0
	gate, _ := New(codemode.Outbound{Fetch: func(ctx context.Context, request codemode.FetchRequest) (codemode.FetchResponse, error) {
		served++
		return serveOK(ctx, request)
	}}, 1<<20)
	heads := []string{"", "null", "[]", "{", headWith("redirect", "x"), headWith("integrity", strings.Repeat(" ", longestHead))}
	for _, method := range []string{"", "GET", "get", "connect", "TRACE", "A B", "A\r\n"} {
		heads = append(heads, headWith("method", method))
	}
	for _, href := range []string{
		"", "/a", "ftp://a.test/", "https:a.test/", "https:///", "https://a.test", "https://u@a.test/", `https://a.test\.b.test/`, "https://a.test?.b.test/",
		"https://A.test/", "https://%61.test/", "https://a.test:0/", "https://a.test/a b", "https://a.test/\r\n", "https://127.1/", "https://[fe80::1%25e]/",
	} {
		heads = append(heads, headWith("url", href))
	}
	for _, header := range [][2]string{{"", "a"}, {"a b", "c"}, {":path", "/"}, {"a", "b\r\nc: d"}, {"a", "b\nc"}, {"a", "\x00"}, {"a", "\u010a"}} {
		heads = append(heads, headWith("headers", headers{header}))
	}
	for _, head := range heads {
		if _, _, err := gate.Exchange(t.Context(), dispatch.Sender{}, head, []byte("body")); err == nil || served != 0 {
			t.Fatalf("%.200s was served", head)
		}
	}
	if _, _, err := gate.Exchange(t.Context(), dispatch.Sender{}, headWith("method", "PUT"), []byte("body")); err != nil || served != 1 {
		t.Errorf("a valid head: %v", err)
	}
}

func nativeGate(t *testing.T, address net.Addr) *Gate {
	gate, err := New(codemode.Outbound{Native: true, AllowHosts: []string{address.String()}}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gate.Close)
	return gate
}

func TestHTTP2OverTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, r.Proto+" "+r.RequestURI+" "+string(body))
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	gate := nativeGate(t, server.Listener.Addr())
	gate.native.transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	_, body, err := gate.Exchange(t.Context(), dispatch.Sender{}, headWith("url", server.URL+"/a|b?c"), []byte("d"))
	if err != nil || string(body) != "HTTP/2.0 /a|b?c d" || gate.native.transport.Proxy != nil {
		t.Errorf("%q, %v", body, err)
	}
}

func TestAbortEndsAHandshake(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	gate := nativeGate(t, listener.Addr())
	gate.native.transport.TLSHandshakeTimeout = 0
	ctx, abort := context.WithCancel(t.Context())
	defer abort()
	go func() {
		_, _, _ = gate.Exchange(ctx, dispatch.Sender{}, headWith("url", "https://"+listener.Addr().String()+"/"), nil)
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	_, _ = conn.Read(make([]byte, 1))
	abort()
	if _, err := io.Copy(io.Discard, conn); err != nil {
		t.Errorf("the connection was left open: %v", err)
	}
}
