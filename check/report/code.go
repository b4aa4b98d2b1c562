package report

import (
	"embed"
	"maps"
	"slices"
	"strings"
)

// A Code is the stable name of a kind of finding, such as "dead-deny".
// Each has a constant, a row in the table below, and a sample in the folder codes.
type Code string

// A Kind is a group of codes that one search gives. The zero Kind is that of an unknown code.
type Kind uint8

// The kinds of code.
const (
	Mistake     Kind = iota + 1 // a rule or a setting does not do what its author meant
	Expectation                 // what a team states in rulespool.jsonc, and what a check could not look at
	Comparison                  // what differs from a base
	Gap                         // a call does what a restriction is about, and gets through
	Advice                      // what one command says beside its answer
)

// The codes of the kind [Mistake].
const (
	AbsolutePath       Code = "absolute-path"
	BareFolder         Code = "bare-folder"
	BareHost           Code = "bare-host"
	BareName           Code = "bare-name"
	BareProgram        Code = "bare-program"
	BrowserRule        Code = "browser-rule"
	ColonStar          Code = "colon-star"
	DeadDeny           Code = "dead-deny"
	DeadRule           Code = "dead-rule"
	DefaultAgent       Code = "default-agent"
	DotSlash           Code = "dot-slash"
	Dropped            Code = "dropped"
	EmptyValue         Code = "empty-value"
	EnvPrompt          Code = "env-prompt"
	GlobPath           Code = "glob-path"
	GlobSyntax         Code = "glob-syntax"
	GrepPath           Code = "grep-path"
	IgnoredSetting     Code = "ignored-setting"
	InvisibleCharacter Code = "invisible-character"
	LaterRelease       Code = "later-release"
	LiteralTilde       Code = "literal-tilde"
	MCPName            Code = "mcp-name"
	MergedTool         Code = "merged-tool"
	NameCase           Code = "name-case"
	OpenHost           Code = "open-host"
	OpenList           Code = "open-list"
	OverriddenAsk      Code = "overridden-ask"
	OverriddenDeny     Code = "overridden-deny"
	PathVariable       Code = "path-variable"
	Plugin             Code = "plugin"
	PolicyForm         Code = "policy-form"
	PolicyHome         Code = "policy-home"
	RepeatedKey        Code = "repeated-key"
	RetiredAction      Code = "retired-action"
	RevivedAgent       Code = "revived-agent"
	RootFile           Code = "root-file"
	SilentCommand      Code = "silent-command"
	SplitCommand       Code = "split-command"
	TooDeep            Code = "too-deep"
	UndoneDeny         Code = "undone-deny"
	UnknownAction      Code = "unknown-action"
	UnknownSubagent    Code = "unknown-subagent"
	Unseen             Code = "unseen"
)

// The codes of the kind [Expectation].
const (
	CaseFails       Code = "case-fails"
	ClaimFails      Code = "claim-fails"
	ClaimHolds      Code = "claim-holds"
	ClaimUnvouched  Code = "claim-unvouched"
	NoConfiguration Code = "no-configuration"
	StaleWaiver     Code = "stale-waiver"
	Unreadable      Code = "unreadable"
)

// The codes of the kind [Comparison].
const (
	CaseDropped     Code = "case-dropped"
	Changed         Code = "changed"
	ClaimDropped    Code = "claim-dropped"
	Loosened        Code = "loosened"
	LooserAgent     Code = "looser-agent"
	LooserCommand   Code = "looser-command"
	LooserDefault   Code = "looser-default"
	NewCode         Code = "new-code"
	NewOutside      Code = "new-outside"
	NewRemoteServer Code = "new-remote-server"
	Tightened       Code = "tightened"
	ToolSwitchedOn  Code = "tool-switched-on"
	WiderReach      Code = "wider-reach"
)

// The codes of the kind [Gap].
const (
	ConfigGap   Code = "config-gap"
	OpenShell   Code = "open-shell"
	ShellGap    Code = "shell-gap"
	SubagentGap Code = "subagent-gap"
	ToolGap     Code = "tool-gap"
)

// The codes of the kind [Advice].
const (
	Approval        Code = "approval"
	ApprovalGap     Code = "approval-gap"
	AutoAccept      Code = "auto-accept"
	Detour          Code = "detour"
	IdleApproval    Code = "idle-approval"
	NeedlessRules   Code = "needless-rules"
	Unhardened      Code = "unhardened"
	UpgradeAgent    Code = "upgrade-agent"
	UpgradeLooser   Code = "upgrade-looser"
	UpgradeStricter Code = "upgrade-stricter"
)

var codes = map[Code]struct {
	kind  Kind
	title string
}{
	AbsolutePath:       {Mistake, "an absolute pattern misses a path in the project"},
	BareFolder:         {Mistake, "a folder's name does not cover its files"},
	BareHost:           {Mistake, "a host is not a whole URL"},
	BareName:           {Mistake, "a file's name misses it in a subfolder"},
	BareProgram:        {Mistake, "a pattern misses the command's arguments"},
	BrowserRule:        {Mistake, "no configured rule decides for the browser"},
	ColonStar:          {Mistake, `":*" does not stand for arguments`},
	DeadDeny:           {Mistake, "a deny never wins"},
	DeadRule:           {Mistake, "an allow or an ask never wins"},
	DefaultAgent:       {Mistake, "the default agent cannot be used"},
	DotSlash:           {Mistake, `no path is sent with "./"`},
	Dropped:            {Mistake, "OpenCode drops what was written"},
	EmptyValue:         {Mistake, "a substituted value is empty"},
	EnvPrompt:          {Mistake, ".env files are read with no prompt"},
	GlobPath:           {Mistake, "a rule for glob names a folder"},
	GlobSyntax:         {Mistake, "only * and ? are special"},
	GrepPath:           {Mistake, "a rule for grep names a path"},
	IgnoredSetting:     {Mistake, "OpenCode ignores a setting where it stands"},
	InvisibleCharacter: {Mistake, "a pattern holds a character that cannot be seen"},
	LaterRelease:       {Mistake, "only a later release of OpenCode accepts this"},
	LiteralTilde:       {Mistake, "~ is plain text in a command"},
	MCPName:            {Mistake, "an MCP tool is misnamed"},
	MergedTool:         {Mistake, "edit, write and patch are one switch"},
	NameCase:           {Mistake, "a file's name has the wrong case"},
	OpenHost:           {Mistake, "an allow for one site lets other hosts through"},
	OpenList:           {Mistake, "a list of allows has no catch-all"},
	OverriddenAsk:      {Mistake, "an agent's allow cancels a top-level ask"},
	OverriddenDeny:     {Mistake, "an agent's rule overrides a top-level deny"},
	PathVariable:       {Mistake, "a variable is plain text in a path"},
	Plugin:             {Mistake, "a plugin can change any verdict"},
	PolicyForm:         {Mistake, "a policy matches no request"},
	PolicyHome:         {Mistake, "~ is plain text in a policy"},
	RepeatedKey:        {Mistake, "a key is repeated"},
	RetiredAction:      {Mistake, "the tool for this action is gone"},
	RevivedAgent:       {Mistake, "a disabled agent comes back without its rules"},
	RootFile:           {Mistake, `"**/" needs a slash`},
	SilentCommand:      {Mistake, "the command raises no request"},
	SplitCommand:       {Mistake, "no rule sees a pipe or a chain"},
	TooDeep:            {Mistake, "a subagent can start no others"},
	UndoneDeny:         {Mistake, "a rule lifts a built-in deny"},
	UnknownAction:      {Mistake, "no tool uses this action"},
	UnknownSubagent:    {Mistake, "no subagent has this name"},
	Unseen:             {Mistake, "a value from outside the checkout bears on the rules"},

	CaseFails:       {Expectation, "a case gets another effect"},
	ClaimFails:      {Expectation, "a claim does not hold"},
	ClaimHolds:      {Expectation, "a claim holds"},
	ClaimUnvouched:  {Expectation, "a claim may not hold"},
	NoConfiguration: {Expectation, "there is no configuration"},
	StaleWaiver:     {Expectation, "a waiver accepts nothing"},
	Unreadable:      {Expectation, "something could not be read"},

	CaseDropped:     {Comparison, "a case is dropped or weakened"},
	Changed:         {Comparison, "something is different"},
	ClaimDropped:    {Comparison, "a claim is dropped or weakened"},
	Loosened:        {Comparison, "a call is treated less strictly"},
	LooserAgent:     {Comparison, "a new agent can do more"},
	LooserCommand:   {Comparison, "a command runs in an agent that can do more"},
	LooserDefault:   {Comparison, "the default agent can do more"},
	NewCode:         {Comparison, "code that runs without asking is new"},
	NewOutside:      {Comparison, "something from outside the checkout is new"},
	NewRemoteServer: {Comparison, "a remote MCP server is new"},
	Tightened:       {Comparison, "a call is treated more strictly"},
	ToolSwitchedOn:  {Comparison, "a tool is switched on"},
	WiderReach:      {Comparison, "a subagent that can do more is within reach"},

	ConfigGap:   {Gap, "an agent can shed its rules"},
	OpenShell:   {Gap, "the shell allows everything"},
	ShellGap:    {Gap, "a command gets past a restriction"},
	SubagentGap: {Gap, "a subagent gets past a restriction"},
	ToolGap:     {Gap, "another tool gets past a restriction"},

	Approval:        {Advice, "a saved approval cancels a prompt"},
	ApprovalGap:     {Advice, "a saved approval gets past a restriction"},
	AutoAccept:      {Advice, "the client answers every prompt with yes"},
	Detour:          {Advice, "this call gets past a restriction"},
	IdleApproval:    {Advice, "a saved approval does nothing"},
	NeedlessRules:   {Advice, "some rules change no verdict"},
	Unhardened:      {Advice, "a danger still runs after harden"},
	UpgradeAgent:    {Advice, "an agent differs from OpenCode 1"},
	UpgradeLooser:   {Advice, "a call is looser than in OpenCode 1"},
	UpgradeStricter: {Advice, "a call is stricter than in OpenCode 1"},
}

// Codes returns every code, in order of name.
func Codes() []Code { return slices.Sorted(maps.Keys(codes)) }

// Kind returns the group that c belongs to.
func (c Code) Kind() Kind { return codes[c].kind }

// Title says in a few words what a finding of this code means.
func (c Code) Title() string { return codes[c].title }

// A sample is an optional line "command: ...", a description, and then the files that show the code.
//
//go:embed codes
var samples embed.FS

// Description says in a paragraph of Markdown what causes such a finding, and what to do. It is "" for an unknown code.
func (c Code) Description() string {
	sample, _ := samples.ReadFile("codes/" + string(c) + ".txtar")
	description, _, _ := strings.Cut(string(sample), "\n-- ")
	if strings.HasPrefix(description, "command: ") {
		_, description, _ = strings.Cut(description, "\n")
	}
	return strings.TrimSpace(description)
}

// Page returns the code's title, its description and the files of a project that has it, for a terminal. It is "" for an unknown code.
func (c Code) Page() string {
	sample, err := samples.ReadFile("codes/" + string(c) + ".txtar")
	if err != nil {
		return ""
	}
	page := string(c) + ": " + c.Title() + "\n\n" + c.Description() + "\n"
	if _, files, found := strings.Cut(string(sample), "\n-- "); found {
		page += "\nFor example:\n\n-- " + files
	}
	return page
}
