//go:build linux

package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A cluster is an API server and its store. It has no nodes and no controllers, so nothing in it ever runs.
type cluster struct {
	url    string
	client *http.Client
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	programs := made(t, ".cache/deploy/kubernetes/bin")
	store, peer, address, certificates := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t), t.TempDir()
	start(t, nil, filepath.Join(programs, "etcd"), "--data-dir="+t.TempDir(), "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer, "--unsafe-no-fsync")

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	keyFile := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	server := start(t, nil, filepath.Join(programs, "kube-apiserver"), "--etcd-servers="+store, "--cert-dir="+certificates,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+portOf(address), "--endpoint-reconciler-type=none",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile, "--service-account-issuer=https://"+address,
		"--service-cluster-ip-range=10.0.0.0/24", "--authorization-mode=RBAC", "--token-auth-file="+write(t, token+",tests,1,system:masters\n"),
		"--allow-privileged") // so that it is Pod Security that refuses

	roots := x509.NewCertPool()
	c := &cluster{"https://" + address, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	server.await(t, "its key", func() bool {
		_, err := os.Stat(filepath.Join(certificates, "apiserver.key")) // written after the certificate
		return err == nil
	})
	roots.AppendCertsFromPEM([]byte(read(t, certificates, "apiserver.crt")))
	server.await(t, "readiness", func() bool {
		status, _, _ := send(c.client, http.MethodGet, c.url+"/readyz", token, "", "")
		return status == http.StatusOK
	})
	return c
}

// create refuses unknown fields. The text has the warnings, and the message of a refusal.
func (c *cluster) create(namespace string, document object) (status int, text string) {
	path := fmt.Sprint("/apis/", document["apiVersion"])
	if document["apiVersion"] == "v1" {
		path = "/api/v1"
	}
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	resource := strings.Replace(strings.ToLower(fmt.Sprint(document["kind"], "s")), "policys", "policies", 1)
	status, header, text := send(c.client, http.MethodPost, c.url+path+"/"+resource+"?fieldValidation=Strict", token, "application/json", asJSON(document))
	if status == http.StatusCreated {
		text = ""
	}
	return status, strings.Join(header.Values("Warning"), "\n") + text
}

func (c *cluster) mustCreate(t *testing.T, namespace string, document object) {
	t.Helper()
	if status, text := c.create(namespace, document); status != http.StatusCreated || text != "" {
		t.Fatalf("%s: %d %s", document["kind"], status, text)
	}
}

func TestRestrictedLevelAdmitsThePods(t *testing.T) {
	t.Parallel()
	const namespace = "restricted"
	c := startCluster(t)
	c.mustCreate(t, "", object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{
		"name": namespace, "labels": object{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"},
	}})
	c.mustCreate(t, namespace, object{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": object{"name": "default"}})

	weakenings := map[string]object{ // by the words of the refusal
		"privileged":                {"privileged": true, "allowPrivilegeEscalation": true},
		"allowPrivilegeEscalation":  {"allowPrivilegeEscalation": true},
		"unrestricted capabilities": {"capabilities": object{}},
		"runAsUser=0":               {"runAsUser": 0},
		"seccompProfile":            {"seccompProfile": object{"type": "Unconfined"}},
	}
	for name, ours := range map[string]string{standalone: "containers.0", samePod: "initContainers.0"} {
		t.Run(name, func(t *testing.T) {
			pod := func() object { // as the Deployment's controller would make it
				return object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"generateName": "pod-"}, "spec": podOf(t, name)}
			}
			for _, document := range append(load(t, name), pod()) {
				c.mustCreate(t, namespace, document)
			}
			for refusal, changes := range weakenings {
				weakened := pod()
				for field, value := range changes {
					at(weakened, "spec."+ours+".securityContext").(object)[field] = value
				}
				status, text := c.create(namespace, weakened)
				if status != http.StatusForbidden || !strings.Contains(text, "violates PodSecurity") || !strings.Contains(text, refusal) {
					t.Errorf("with %v: %d %s", changes, status, text)
				}
			}
		})
	}
}
