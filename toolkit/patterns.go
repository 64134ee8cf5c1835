package toolkit

import (
	"slices"

	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/toolkit/policy"
)

// subjects returns the providers that are known by now, each with the policy.
func (c *Config) subjects() (subjects []policy.Subject) {
	providers := slices.Clone(c.Providers)
	for _, source := range c.Sources {
		providers = append(providers, source.Providers()...)
	}
	for _, provider := range providers {
		subject := policy.Subject{Rules: policy.Rules{Names: []string{provider.Name}, Policies: []policy.Policy{c.Policy.internal()}}}
		for _, tool := range provider.Tools {
			subject.Tools = append(subject.Tools, tool.Name)
		}
		subjects = append(subjects, subject)
	}
	return subjects
}

// checkPatterns refuses a policy that most likely misspells a tool, or has a rule that cannot be enforced.
func checkPatterns(config *Config) error {
	for _, rule := range config.Policy.Rules {
		if err := rule.Check(); err != nil {
			return fault.Invalid("%v", err)
		}
	}
	subjects := config.subjects()
	for _, subject := range subjects {
		if err := subject.Misspelt(subjects); err != nil {
			return fault.Invalid("%v", err)
		}
	}
	return nil
}

// CheckPatterns refuses a policy with a pattern that matches no tool. others are those that the first provider has at other
// times. It is not for use outside this module.
func (k *Toolkit) CheckPatterns(others []string) error {
	subjects := k.config.subjects()
	if len(subjects) > 0 {
		subjects[0].Tools = append(subjects[0].Tools, others...)
	}
	for _, pattern := range k.config.Policy.internal().Patterns() {
		if !slices.ContainsFunc(subjects, func(subject policy.Subject) bool { return subject.HasMatch(pattern) }) {
			return fault.Invalid("the policy names %q, which matches no tool", pattern)
		}
	}
	return nil
}
