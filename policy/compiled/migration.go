package compiled

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Migration is a policy's migration, parsed. The zero value moves nothing.
type Migration struct {
	To       platform.Build
	TakeOver v1alpha1.TakeOver
}

func compileMigration(spec *v1alpha1.Migration) (Migration, error) {
	if spec == nil {
		return Migration{}, nil
	}
	to, err := platform.ParseBuild(spec.To.String())
	if err != nil {
		return Migration{}, fmt.Errorf("migration.to: %w", err)
	}
	return Migration{To: to, TakeOver: ptr.Deref(spec.TakeOver, v1alpha1.TakeOver{})}, nil
}

// Migration returns the policy's.
func (c *Config) Migration() Migration { return c.migration }

// WithMigrationTakeOver returns the settings with the migration's takeOver in force beside their own.
func (s Settings) WithMigrationTakeOver() Settings {
	s.TakeOver = v1alpha1.TakeOver{
		Selectors: slices.Concat(s.TakeOver.Selectors, s.Migration.TakeOver.Selectors),
		Classes:   slices.Concat(s.TakeOver.Classes, s.Migration.TakeOver.Classes),
	}
	return s
}
