package daemonproto

import (
	"encoding/json"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/toolkit/policy"
)

// The methods of the toolkit.
const (
	MethodPrepareToolkit  = "prepareToolkit"
	MethodDescribeToolkit = "describeToolkit"
	MethodCallToolkit     = "callToolkit"
	MethodResumeToolkit   = "resumeToolkit"
	MethodReleaseToolkit  = "releaseToolkit"
	MethodCheckTool       = "checkTool"
)

// PrepareToolkit are the parameters of prepareToolkit.
type PrepareToolkit struct {
	Providers    []Provider        `json:"providers,omitempty"`
	Modules      map[string]string `json:"modules,omitempty"`
	Outbound     Outbound          `json:"outbound,omitzero"`
	Limits       Limits            `json:"limits,omitzero"`
	Policy       Policy            `json:"policy,omitzero"`
	Parallel     bool              `json:"parallel,omitempty"`
	OutputTokens int               `json:"outputTokens,omitempty"`
	InlineTokens int               `json:"inlineTokens,omitempty"`

	// Direct has patterns of the tools that the model also gets as ordinary ones.
	Direct []string `json:"direct,omitempty"`

	// Checks says that the caller answers checkTool.
	Checks bool `json:"checks,omitempty"`

	// AllTools, if not nil, names the tools that the caller's providers may have at other times. A pattern of the policy
	// must then match some tool.
	AllTools []string `json:"allTools,omitzero"`

	// These are on unless they are false.
	ResumeTool *bool `json:"resumeTool,omitempty"`
	Sessions   *bool `json:"sessions,omitempty"`
	Plan       *bool `json:"plan,omitempty"`
}

// A Policy is a toolkit's.
type Policy struct {
	Allow         []string      `json:"allow,omitzero"`
	Deny          []string      `json:"deny,omitempty"`
	ReadOnly      bool          `json:"readOnly,omitempty"`
	Confirm       []string      `json:"confirm,omitempty"`
	ConfirmWrites bool          `json:"confirmWrites,omitempty"`
	Rules         []policy.Rule `json:"rules,omitempty"`
}

// ToolkitID are the parameters of describeToolkit and releaseToolkit.
type ToolkitID struct {
	Toolkit string `json:"toolkit"`
	Owner
}

// A ToolkitDescription is the result of prepareToolkit and describeToolkit.
type ToolkitDescription struct {
	Toolkit      string      `json:"toolkit"`
	Tools        []ModelTool `json:"tools"`
	Instructions string      `json:"instructions"`
}

// A ModelTool is one that a model gets.
type ModelTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	ReadOnly    bool            `json:"readOnly"`
}

// CallToolkit are the parameters of callToolkit.
type CallToolkit struct {
	Toolkit   string                        `json:"toolkit"`
	Name      string                        `json:"name"`
	Arguments json.RawMessage               `json:"arguments,omitempty"`
	RunID     string                        `json:"runId,omitempty"`
	Session   string                        `json:"session,omitempty"`
	Turn      string                        `json:"turn,omitempty"`
	Inputs    map[string]json.RawMessage    `json:"inputs,omitempty"`
	Files     map[string]codemode.GivenFile `json:"files,omitempty"`
	Limits    Limits                        `json:"limits,omitzero"`
	Delivery
}

// ResumeToolkit are the parameters of resumeToolkit.
type ResumeToolkit struct {
	Toolkit   string                        `json:"toolkit"`
	RunID     string                        `json:"runId"`
	Session   string                        `json:"session,omitempty"`
	Decisions []Decision                    `json:"decisions,omitempty"`
	Plan      PlanDecision                  `json:"plan,omitzero"`
	Cancel    bool                          `json:"cancel,omitempty"`
	Files     map[string]codemode.GivenFile `json:"files,omitempty"`
	Limits    Limits                        `json:"limits,omitzero"`
	Delivery
}

// A ToolkitOutput is the result of callToolkit and resumeToolkit.
type ToolkitOutput struct {
	Text     string                 `json:"text"`
	Images   []Image                `json:"images"`
	IsError  bool                   `json:"isError"`
	RunID    string                 `json:"runId,omitempty"`
	Pending  []codemode.PendingCall `json:"pending,omitempty"`
	Question string                 `json:"question,omitempty"`
	Fault    *codemode.Fault        `json:"fault,omitempty"`
	Files    []codemode.File        `json:"files,omitempty"`
	Plan     *ShownPlan             `json:"plan,omitempty"`
}

// A ShownPlan is a plan with its words for a person.
type ShownPlan struct {
	*codemode.Plan
	Question string `json:"question"`

	// Shown has, by step, arguments with words at the places that an earlier reply will fill.
	Shown map[int][]json.RawMessage `json:"shown,omitempty"`
}

// An Image has its data in base64.
type Image struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}
