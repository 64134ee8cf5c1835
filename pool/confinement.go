package pool

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode/internal/workerproto"
)

// Confinement says how strictly the kernel is to hold workers. docs/threat-model.md has the layers.
type Confinement string

// The settings of confinement.
const (
	// ConfineAvailable applies every layer that the system has. If Linux lacks one, that is logged once, through
	// log/slog's default logger.
	ConfineAvailable Confinement = "available"

	// ConfineRequired has every run fail as UNAVAILABLE unless all layers are in force.
	ConfineRequired Confinement = "required"

	// ConfineOff applies only the memory cap.
	ConfineOff Confinement = "off"
)

// RequireLayers returns a setting that is like [ConfineRequired] for the layers named, and like [ConfineAvailable] for
// the rest. The names are those of [Layer]. It is for systems such as gVisor, which lack some.
func RequireLayers(names ...string) Confinement {
	return Confinement("required:" + strings.Join(names, ","))
}

// A Description is what a real worker found when it started.
type Description struct {
	Engine        Engine  `json:"engine"`
	EngineVersion string  `json:"engineVersion"`
	Layers        []Layer `json:"layers"`
}

// A Layer is one of the kernel's holds on a worker.
type Layer struct {
	Name    string `json:"name"`
	InForce bool   `json:"inForce"`

	// Reason says why it is not in force.
	Reason string `json:"reason,omitempty"`

	// Note says how it is in force, if not in the usual way.
	Note string `json:"note,omitempty"`
}

// Describe reports on a worker, and starts one if none is ready. So it also shows whether the pool can serve.
func (p *Pool) Describe(ctx context.Context) (Description, error) {
	w, err := p.workers.take(ctx, &want{engine: p.config.firstEngine(), memory: p.config.Limits.Memory, probe: true})
	if err != nil {
		return Description{}, err
	}
	defer p.workers.giveBack(w)
	description := Description{Engine: w.engine, EngineVersion: w.hello.EngineVersion}
	for _, name := range workerproto.Layers {
		layer := Layer{Name: name, InForce: true}
		for _, missing := range w.hello.Missing {
			if missing.Layer == name {
				layer.InForce, layer.Reason = false, missing.Reason
			}
		}
		if name == workerproto.LayerMemoryCap && w.isWatched {
			layer.Note = watchedNote
		}
		description.Layers = append(description.Layers, layer)
	}
	return description, nil
}

var warnOnce sync.Once

// checkConfinement returns why a worker may not serve, or "".
func checkConfinement(setting Confinement, missing []workerproto.MissingLayer) string {
	if len(missing) == 0 || setting == ConfineOff {
		return ""
	}
	required, _ := workerproto.RequiredLayers(string(setting)) // New has checked it
	var reasons, refusals []string
	for _, layer := range missing {
		reason := layer.Layer + " (" + layer.Reason + ")"
		reasons = append(reasons, reason)
		if slices.Contains(required, layer.Layer) {
			refusals = append(refusals, reason)
		}
	}
	if refusals != nil {
		return "confinement is required, and it lacks " + strings.Join(refusals, ", ")
	}
	if runtime.GOOS == "linux" {
		warnOnce.Do(func() {
			slog.Warn("codemode: workers run without some layers of confinement", "missing", strings.Join(reasons, ", "))
		})
	}
	return ""
}
