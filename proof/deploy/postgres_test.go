//go:build linux

package deploy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/runstore/storetest"
	"github.com/codemode/codemode/internal/testbed"
)

const (
	postgresObjects = "k8s/postgres.yaml"
	postgresPatch   = "k8s/postgres.patch.yaml"
	postgresCompose = "compose.postgres.yaml"
)

func TestThePostgresShapeIsAdmitted(t *testing.T) {
	t.Parallel()
	const namespace = "restricted"
	c := startCluster(t)
	c.mustCreate(t, "", object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{
		"name": namespace, "labels": object{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"},
	}})
	for _, document := range append(load(t, standalone), load(t, postgresObjects)...) {
		c.mustCreate(t, namespace, document) // a Pod template that is not restricted gets a warning
	}
	url := c.url + "/apis/apps/v1/namespaces/" + namespace + "/deployments/codemode?fieldValidation=Strict"
	status, _, text := send(c.client, http.MethodPatch, url, token, "application/strategic-merge-patch+json", asJSON(load(t, postgresPatch)[0]))
	if status != http.StatusOK || !strings.Contains(text, "CODEMODE_STORE") || !strings.Contains(text, "--token-file") {
		t.Errorf("the patch: %d %s", status, text)
	}
}

func TestOnlyTheDaemonsReachPostgres(t *testing.T) {
	daemons := asJSON(at(ofKind(t, standalone, "Deployment"), "spec.template.metadata.labels"))
	store := asJSON(at(ofKind(t, postgresObjects, "StatefulSet"), "spec.template.metadata.labels"))
	pin(t, ofKind(t, postgresObjects, "Service"), map[string]string{"spec.selector": store, "spec.type": "null"})
	objects := load(t, postgresObjects)
	pin(t, objects[2], map[string]string{
		"spec.podSelector.matchLabels": store, "spec.ingress.0.from": `[{"podSelector":{"matchLabels":` + daemons + `}}]`, "spec.ingress.1": "null",
	})
	pin(t, objects[3], map[string]string{"spec.podSelector.matchLabels": daemons, "spec.egress.0.to.0.podSelector.matchLabels": store})

	compose := load(t, postgresCompose)[0]
	pin(t, compose, map[string]string{"services.postgres.ports": "null", "services.postgres.networks": `["store"]`, "networks.store.internal": "true"})
}

func TestDaemonsWithTheShapesVariablesShareTheirRuns(t *testing.T) {
	inPod := object{}
	for _, variable := range at(load(t, postgresPatch)[0], "spec.template.spec.containers.0.env").([]any) {
		inPod[at(variable, "name").(string)] = at(variable, "value")
	}
	url := storetest.StartPostgres(t).NewURL()
	for i, variables := range []any{inPod, at(load(t, postgresCompose)[0], "services.two.environment")} {
		var env []string
		for name, value := range variables.(object) {
			if strings.HasPrefix(fmt.Sprint(value), "postgres://") {
				value = url
			}
			env = append(env, fmt.Sprint(name, "=", value))
		}
		d := serve(t, env, testbed.Command(t), freeAddress(t), freeAddress(t), "serve")
		_, answer := post(d.listen, `{"code": "globalThis.turns = (globalThis.turns ?? 0) + 1", "session": "s"}`)
		if !strings.Contains(answer, fmt.Sprintf(`"result":%d`, i+1)) {
			t.Errorf("daemon %d answered %s", i+1, answer)
		}
	}
}
