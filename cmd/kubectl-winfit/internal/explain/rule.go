package explain

import (
	"cmp"
	"fmt"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
)

// Share is where a workload stands among the rules that have a percent.
type Share struct {
	// Position is the smallest percent that holds the workload.
	Position int32 `json:"position"`
	// Percent is that of the rule that matched, if it has one.
	Percent int32 `json:"percent,omitempty"`
}

func shareOf(settings compiled.Settings) *Share {
	if settings.Position == 0 {
		return nil
	}
	return &Share{Position: settings.Position, Percent: settings.Percent}
}

func (s *Share) String() string {
	if s.Percent == 0 {
		return fmt.Sprintf("outside every share; one of %d%% or more would hold this workload", s.Position)
	}
	return fmt.Sprintf("the rule has %d%% of workloads, and holds this one from %d%% on", s.Percent, s.Position)
}

// Migration is how the policy's migration treats a pod.
type Migration struct {
	To   string               `json:"to"`
	Case reason.MigrationCase `json:"case"`
}

func migrationOf(m reason.Migration) *Migration {
	if m.Case == "" {
		return nil
	}
	return &Migration{To: m.To.String(), Case: m.Case}
}

func describeRule(settings compiled.Settings) string {
	words := fmt.Sprintf("%s (mode %s, isolation %s", cmp.Or(settings.Rule, "none, so the policy's own settings apply"), settings.Mode, settings.Isolation)
	if allowed := settings.Builds.Allow; len(allowed) > 0 {
		words += ", allows " + message.Builds(allowed)
	}
	return words + ")"
}
