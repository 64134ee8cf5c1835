package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/limits"
	"github.com/codemode/codemode/internal/telemetry/otlp"
	"github.com/codemode/codemode/pool"
)

type serveFlags struct {
	poolFlags
	listenFlags
	servers serverFlags
	store   storeFlags
	files   fileFlags

	daemon                   daemon.Config
	admin                    string
	stdio                    bool
	drainDelay, drainTimeout time.Duration
	logLevel, logFormat      string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run programs for callers in any language",
		Long: `Run programs for callers in any language. They keep their tools, and send only code.

Callers speak JSON-RPC over a WebSocket at /v1/ws, or over standard input and output with
--stdio, or they POST to /v1/execute. The admin listener has /healthz, /readyz and /metrics.
The limits are ceilings: a request may lower them. SIGTERM drains, and a second signal kills.

Each flag has a variable: --token-file is CODEMODE_TOKEN_FILE. Lists are separated by commas.
Traces go where the standard OTEL_EXPORTER_OTLP_* variables say.`,
		Example: `  codemode serve
  curl 127.0.0.1:8780/v1/execute -d '{"code": "6 * 7"}'
  codemode serve --listen :8780 --admin :8781 --token-file tokens --drain-delay 5s
  codemode serve --stdio --config mcp.json`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags, d, p := command.Flags(), &f.daemon, &f.daemon.Pool
	f.listenFlags.addTo(command, "127.0.0.1:8780")
	flags.StringVar(&f.admin, "admin", "127.0.0.1:8781", "serve health, readiness and metrics on this `HOST:PORT`; empty for none")
	flags.BoolVar(&f.stdio, "stdio", false, "serve one caller on standard input and output, and listen only where a flag says")
	flags.StringSliceVar(&d.AllowHosts, "allow-host", nil, "let requests ask for native fetch to this `HOST[:PORT]` (repeatable)")
	flags.BoolVar(&d.AllowPublicHosts, "allow-public-hosts", false, "let requests ask for native fetch to any public address")
	f.servers.addTo(command)
	f.servers.addConfirmingTo(command)
	f.store.addTo(command)
	f.files.addTo(command)
	flags.Lookup("output-dir").Usage = "keep what programs save under this `DIR` (default: with --stdio in your cache folder, and else nowhere)"
	f.poolFlags.addTo(command)

	*p = pool.Config{
		MinWorkers: 1, IdleTimeout: limits.DefaultIdleTimeout, QueueSize: limits.DefaultQueueSize, QueueTimeout: limits.DefaultQueueTimeout,
		MaxDepth: limits.DefaultMaxDepth, RetireAfter: limits.DefaultRetireAfter, RetireMemory: limits.DefaultRetireMemory,
		RetainTimeout: limits.DefaultRetainTimeout,
	}
	addCapacityFlags(flags, p)
	flags.Var(count(&p.MaxWorkers), "max-workers", "runs that compute at once (default: as many as fit in the budget)")
	flags.Var(count(&p.MinWorkers).orZero(), "min-workers", "workers that are kept however long they idle")
	flags.Var(duration(&p.IdleTimeout), "idle-timeout", "how long any other worker is kept without a run")
	flags.Var(count(&p.QueueSize).orZero(), "queue-size", "runs that may wait for room to begin; 0 for none")
	flags.Var(duration(&p.QueueTimeout), "queue-timeout", "how long each may wait")
	flags.Var(count(&p.MaxDepth), "max-depth", "how deep runs may nest in tool calls")
	flags.Var(count(&p.RetireAfter), "retire-after", "runs after which a worker is replaced")
	flags.Var(bytesFlag(&p.RetireMemory), "retire-memory", "growth after which a worker is replaced")
	flags.Var(count(&p.MaxRetained), "max-retained", "retained executions (default: a quarter of --max-workers, at least 4)")
	flags.Var(duration(&p.RetainTimeout), "retain-timeout", "how long one is kept without an invocation")

	d.MaxConnections, d.IOTimeout = 4096, 30*time.Second
	flags.Var(bytesFlag(&d.MaxMessage), "max-message", "one message from a caller (default: twice --max-payload, and 1MiB)")
	flags.Var(bytesFlag(&d.MaxResponse), "max-response", "one result with its logs (default: twice --max-payload, and 1MiB)")
	flags.Var(bytesFlag(&d.MaxBacklog), "max-backlog", "requests that wait for a worker, and output that waits to be read (default: 128MiB, less in a small budget)")
	flags.Var(count(&d.MaxConnections), "max-connections", "WebSockets and POSTs at once")
	flags.Var(duration(&d.IOTimeout), "io-timeout", "time for a caller to finish sending a message, or to read on")
	flags.Var(duration(&f.drainDelay), "drain-delay", "on SIGTERM, how long to serve on after failing readiness")
	flags.Var(duration(&f.drainTimeout), "drain-timeout", "how long runs in progress then have (default: --queue-timeout and --timeout together)")
	flags.StringVar(&f.logLevel, "log-level", "", "`debug|info|warn|error` (default: info, or warn with --stdio)")
	flags.StringVar(&f.logFormat, "log-format", "json", "`json|text`")
	return command
}

// mirrorEnvironment sets each flag that was not given from its variable, if that is not empty.
func mirrorEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "CODEMODE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		values := []string{os.Getenv(name)}
		if flag.Changed || values[0] == "" || flag.Name == "help" || err != nil {
			return
		}
		if _, isList := flag.Value.(pflag.SliceValue); isList {
			list := csv.NewReader(strings.NewReader(values[0]))
			list.TrimLeadingSpace = true
			values, err = list.Read()
		}
		for _, value := range values {
			err = errors.Join(err, flags.Set(flag.Name, value))
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	})
	return err
}

// settle completes f.daemon from the other flags. Its error is wrong usage.
func (f *serveFlags) settle(command *cobra.Command, logs *logBuffer) error {
	if err := mirrorEnvironment(command.Flags()); err != nil {
		return err
	}
	base, err := f.config()
	if err != nil {
		return err
	}
	d, p := &f.daemon, &f.daemon.Pool
	p.Engine, p.Limits, p.Confinement, p.WorkerEnv = base.Engine, base.Limits, base.Confinement, base.WorkerEnv
	p.Packages = base.Packages
	dir := ""
	if f.stdio {
		dir = files.DefaultDir()
	}
	d.Files, err = f.files.settle(dir)
	if err != nil {
		return err
	}
	if p.QueueSize == 0 {
		p.QueueSize = -1
	}
	policy, err := f.policy(command)
	if err != nil {
		return err
	}
	d.OnConnection, d.AllowUnauthenticated, d.TLS = policy.OnConnection, policy.AllowUnauthenticated, policy.TLS
	d.TrustedOrigins, d.TrustedHosts, d.Version = policy.Origins, policy.Hosts, currentVersion()
	d.Logger, err = f.logger(logs)
	return err
}

func (f *serveFlags) run(command *cobra.Command, _ []string) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a reader of the logs that goes away must not end the daemon
	logs := newLogBuffer(command.ErrOrStderr())
	defer logs.flush()
	if err := f.settle(command, logs); err != nil {
		return err
	}
	config, logger := f.daemon, f.daemon.Logger
	tracing, err := otlp.FromEnvironment(config.Version, logger)
	if err != nil {
		return err
	}
	if tracing != nil {
		config.TracerProvider = tracing
		defer func() {
			ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
			defer cancel()
			if err := tracing.Shutdown(ctx); err != nil {
				logger.Warn("tracing failed", "error", err)
			}
		}()
	}
	f.servers.warn = func(message string) { logger.Warn("trouble with the MCP servers", "error", message) }
	opened, err := f.servers.open(command)
	if err != nil {
		return err
	}
	if opened != nil {
		defer opened.Close()
		followTimeouts(command, opened, &config.Pool.Limits)
		config.Grant = func(_ context.Context, req *codemode.Request) { opened.Grant(req, f.store.path != "") }
	}

	f.drainTimeout = cmp.Or(f.drainTimeout, config.Pool.QueueTimeout+config.Pool.Limits.Timeout)
	config.Durable = f.store.durable
	config.Durable.Store, err = f.store.openStore(command.Context())
	if err != nil {
		return err
	}
	if config.Durable.Store != nil {
		defer config.Durable.Store.Close()
	}
	keepGarbageInBudget(&config.Pool)
	d, err := daemon.New(config)
	if err != nil {
		return asUsage(err)
	}
	defer d.Close()
	if err := f.open(command.Flags(), d); err != nil {
		return adviseOnExposure(err)
	}
	return f.wait(command, d)
}

// open opens the listeners, the admin's last, so that nothing is ready before it is served.
func (f *serveFlags) open(flags *pflag.FlagSet, d *daemon.Daemon) error {
	record := []any{"engine", f.daemon.Pool.Engine, "version", f.daemon.Version}
	if !f.stdio || flags.Changed("listen") {
		address, err := d.Listen(f.address)
		if err != nil {
			return err
		}
		record = append(record, "listen", address.String())
	}
	if f.admin != "" && (!f.stdio || flags.Changed("admin")) {
		address, err := d.ListenAdmin(f.admin)
		switch _, isTaken := errors.AsType[*net.OpError](err); {
		case isTaken && !flags.Changed("admin"): // most likely by another daemon on this machine
			f.daemon.Logger.Warn("there is no admin listener: give --admin another address", "error", err)
		case err != nil:
			return err
		default:
			record = append(record, "admin", address.String())
		}
	}
	f.daemon.Logger.Info("serving", record...)
	return nil
}

// wait returns after a signal and its drain, or once the caller on standard input is gone.
func (f *serveFlags) wait(command *cobra.Command, d *daemon.Daemon) error {
	gone := make(chan error, 1)
	if f.stdio {
		go func() { gone <- d.ServeStream(context.Background(), command.InOrStdin(), command.OutOrStdout()) }()
	}
	select {
	case err := <-gone:
		if err != nil {
			return &codemode.Fault{Code: codemode.FaultUnavailable, Message: "the caller on standard input and output was lost: " + err.Error()}
		}
		return nil
	case <-command.Context().Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.drainDelay+f.drainTimeout)
	defer cancel()
	if d.Drain(ctx, f.drainDelay) != nil {
		f.daemon.Logger.Warn("the drain timed out, and the runs that were left have been ended")
	}
	f.daemon.Logger.Info("stopped")
	return nil
}
