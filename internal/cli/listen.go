package cli

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode/internal/identity"
)

// listenFlags are the flags of every command that listens for callers.
type listenFlags struct {
	address              string
	tokenFile            string
	allowUnauthenticated bool
	origins, hosts       []string
	certificate, key     string
}

// addTo adds the flags. fallback is the default of --listen, and may be empty.
func (f *listenFlags) addTo(command *cobra.Command, fallback string) {
	flags := command.Flags()
	flags.StringVar(&f.address, "listen", fallback, "serve HTTP on this `HOST:PORT`")
	flags.StringVar(&f.tokenFile, "token-file", "", "admit only the callers in this `file`, which has a NAME:TOKEN on each line")
	flags.BoolVar(&f.allowUnauthenticated, "allow-unauthenticated", false, "listen on an address other than loopback although there is no token file")
	flags.StringSliceVar(&f.origins, "trust-origin", nil, "admit web pages from this `origin` (repeatable)")
	flags.StringSliceVar(&f.hosts, "trust-host", nil, "on loopback, admit this `name` in the Host header, as a proxy may send it (repeatable)")
	flags.StringVar(&f.certificate, "tls-cert", "", "speak TLS, with the certificate chain in this PEM `file`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `file` with that certificate's key")
}

// policy reads the files that the flags name. Its error is wrong usage.
func (f *listenFlags) policy(command *cobra.Command) (policy identity.Policy, err error) {
	if command.Flags().Changed("token-file") && f.tokenFile == "" {
		return policy, errors.New("--token-file is empty, which would admit everyone")
	}
	policy = identity.Policy{Address: f.address, AllowUnauthenticated: f.allowUnauthenticated, Origins: f.origins, Hosts: f.hosts}
	if f.tokenFile != "" {
		policy.OnConnection, err = identity.TokenFile(f.tokenFile)
		if err != nil {
			return policy, err
		}
	}
	if (f.certificate == "") != (f.key == "") {
		return policy, errors.New("--tls-cert and --tls-key go together")
	}
	if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return policy, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		policy.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	return policy, nil
}

func adviseOnExposure(err error) error {
	if errors.Is(err, identity.ErrExposed) {
		return fmt.Errorf("%w. Give --token-file, or --allow-unauthenticated if something else keeps strangers out", err)
	}
	return err
}
