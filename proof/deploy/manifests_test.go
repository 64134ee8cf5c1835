package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/testbed"
)

const (
	standalone = "k8s/standalone.yaml"
	samePod    = "k8s/same-pod.yaml"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func podOf(t *testing.T, name string) any {
	t.Helper()
	return at(ofKind(t, name, "Deployment"), "spec.template.spec")
}

func TestPodSecurity(t *testing.T) {
	for _, name := range []string{standalone, samePod} {
		pin(t, podOf(t, name), map[string]string{
			"automountServiceAccountToken": "false", "enableServiceLinks": "false",
			"hostNetwork": "null", "hostPID": "null", "hostIPC": "null", "shareProcessNamespace": "null", "containers.1": "null",
		})
	}
	pin(t, podOf(t, standalone), map[string]string{
		"securityContext":              `{"fsGroup":1000,"runAsGroup":1000,"runAsNonRoot":true,"runAsUser":1000,"seccompProfile":{"type":"RuntimeDefault"}}`,
		"containers.0.securityContext": `{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}`,
		"containers.0.volumeMounts":    `[{"mountPath":"/etc/codemode","name":"tokens","readOnly":true}]`,
		"volumes":                      `[{"name":"tokens","secret":{"defaultMode":288,"secretName":"codemode-tokens"}}]`,
		"initContainers":               "null",
	})
	pin(t, podOf(t, samePod), map[string]string{
		"initContainers.0.securityContext": `{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true,` +
			`"runAsGroup":1000,"runAsNonRoot":true,"runAsUser":1000,"seccompProfile":{"type":"RuntimeDefault"}}`,
		"initContainers.0.restartPolicy": `"Always"`, "initContainers.0.volumeMounts": "null",
		"securityContext": "null", "containers.0.securityContext.runAsUser": "null",
	})
}

func TestComposeSecurity(t *testing.T) {
	pin(t, at(load(t, "compose.yaml")[0], "services.codemode"), map[string]string{
		"user": `"1000:1000"`, "read_only": "true", "cap_drop": `["ALL"]`, "security_opt": `["no-new-privileges:true"]`,
		"ports":   `["127.0.0.1:8780:8780","127.0.0.1:8781:8781"]`,
		"cap_add": "null", "privileged": "null", "volumes": "null", "network_mode": "null", "pid": "null",
	})
}

// finalStage returns the arguments of each instruction of a Dockerfile's last stage.
func finalStage(t *testing.T, name string) map[string][]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	stage := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", "")) {
		instruction, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
		if instruction == "FROM" {
			if clear(stage); !strings.HasPrefix(argument, "${") {
				t.Errorf("%s: the base %s is not an argument", name, argument)
			}
		}
		stage[instruction] = append(stage[instruction], argument)
	}
	return stage
}

func TestImagesAreUnprivileged(t *testing.T) {
	image := finalStage(t, "deploy/Dockerfile")
	if asJSON(image["USER"]) != `["1000:1000"]` || !strings.Contains(asJSON(image["ENV"]), `"CODEMODE_ENGINE=v8"`) {
		t.Errorf("the daemon's image has the user %s and the variables %s", image["USER"], image["ENV"])
	}
	if user := finalStage(t, "bench/Dockerfile")["USER"]; user != nil {
		t.Errorf("the benchmark's image changes the user to %s", user)
	}
}

func TestScalingObjectsFindThePods(t *testing.T) {
	deployment := ofKind(t, standalone, "Deployment")
	labels := asJSON(at(deployment, "spec.template.metadata.labels"))
	pin(t, deployment, map[string]string{"spec.selector.matchLabels": labels, "spec.replicas": "null", "spec.strategy.rollingUpdate.maxUnavailable": "0"})
	pin(t, at(podOf(t, standalone), "containers.0"), map[string]string{
		"ports":                  `[{"containerPort":8780,"name":"http"},{"containerPort":8781,"name":"admin"}]`,
		"startupProbe.httpGet":   `{"path":"/readyz","port":"admin"}`,
		"readinessProbe.httpGet": `{"path":"/readyz","port":"admin"}`,
		"livenessProbe.httpGet":  `{"path":"/healthz","port":"admin"}`, // a drain must not fail it
	})
	pin(t, ofKind(t, standalone, "Service"), map[string]string{
		"spec.selector": labels, "spec.type": "null", "spec.ports": `[{"name":"http","port":8780,"targetPort":"http"}]`,
	})
	pin(t, ofKind(t, standalone, "HorizontalPodAutoscaler"), map[string]string{
		"spec.scaleTargetRef.name": asJSON(at(deployment, "metadata.name")), "spec.minReplicas": "2",
	})
	pin(t, ofKind(t, standalone, "PodDisruptionBudget"), map[string]string{"spec.selector.matchLabels": labels, "spec.maxUnavailable": "1"})
	pin(t, ofKind(t, standalone, "NetworkPolicy"), map[string]string{
		"spec.podSelector.matchLabels": labels, "spec.policyTypes": `["Ingress","Egress"]`, "spec.egress": "null",
		"spec.ingress": `[{"from":[{"podSelector":{"matchLabels":{"codemode-caller":"true"}}}],"ports":[{"port":"http"}]},` +
			`{"from":[{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"monitoring"}}}],"ports":[{"port":"admin"}]}]`,
	})
}

// A shape is one way to deploy the daemon, in the terms that all of them have.
type shape struct {
	name          string
	args          []string
	env           any
	memory, grace string
	exposure      string // --listen, --admin and --token-file
}

func shapes(t *testing.T) []shape {
	t.Helper()
	words := func(list any) (words []string) {
		for _, word := range list.([]any) {
			words = append(words, word.(string))
		}
		return words
	}
	inPod := func(name, path, exposure string) shape {
		pod := podOf(t, name)
		ours := at(pod, path)
		pin(t, ours, map[string]string{"command": "null", "envFrom": "null", "resources.requests.memory": asJSON(at(ours, "resources.limits.memory"))})
		return shape{
			name, words(at(ours, "args")), at(ours, "env"),
			fmt.Sprint(at(ours, "resources.limits.memory")), fmt.Sprint(at(pod, "terminationGracePeriodSeconds"), "s"), exposure,
		}
	}
	service := at(load(t, "compose.yaml")[0], "services.codemode")
	return []shape{
		inPod(standalone, "containers.0", ":8780 :8781 /etc/codemode/tokens"),
		inPod(samePod, "initContainers.0", "127.0.0.1:8780 127.0.0.1:8781 "),
		unitShape(t),
		{
			"compose.yaml", words(at(service, "command")), at(service, "environment"),
			fmt.Sprint(at(service, "mem_limit")), fmt.Sprint(at(service, "stop_grace_period")), ":8780 :8781 /run/secrets/tokens",
		},
	}
}

// flag is empty if the shape does not give it.
func (s shape) flag(name string) (value string) {
	for _, arg := range s.args {
		if given, text, _ := strings.Cut(arg, "="); given == "--"+name {
			value = text
		}
	}
	return value
}

func parse[T any](t *testing.T, parser func(string) (T, error), text string) T {
	t.Helper()
	value, err := parser(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestShapes(t *testing.T) {
	for _, s := range shapes(t) {
		t.Run(s.name, func(t *testing.T) {
			if got := s.flag("listen") + " " + s.flag("admin") + " " + s.flag("token-file"); got != s.exposure {
				t.Errorf("the addresses and the token file are %q, want %q", got, s.exposure)
			}
			if all := strings.Join(s.args, " "); strings.Contains(all, "--allow-") || strings.Contains(all, "--confinement=off") || s.env != nil {
				t.Errorf("a guard is loosened, or variables hide settings from this test: %s, %v", all, s.env)
			}

			const allowance = 512 << 20
			if budget := s.flag("memory-budget"); parse(t, size.Parse, s.memory) != parse(t, size.Parse, budget)+allowance {
				t.Errorf("the memory limit is %s, and the budget %s", s.memory, budget)
			}

			const closing = 5 * time.Second // for callers to hear of it, and for the last spans
			span := func(text string) time.Duration { return parse(t, time.ParseDuration, text) }
			drain := span(s.flag("drain-timeout"))
			if longest := span(s.flag("queue-timeout")) + span(s.flag("timeout")); drain < longest {
				t.Errorf("a drain of %v would cut short a run that takes %v", drain, longest)
			}
			if s.name == standalone { // behind a Service
				drain += span(s.flag("drain-delay"))
			}
			if span(s.grace) < drain+closing {
				t.Errorf("a grace period of %s is too short for a drain of %v", s.grace, drain)
			}
		})
	}
}
