package v1alpha1

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WithDefaults returns a copy of the spec, filled in as the API server would.
func (s *PolicySpec) WithDefaults() *PolicySpec {
	s = s.DeepCopy()
	s.Mode = cmp.Or(s.Mode, ModeEnforce)
	s.Isolation = cmp.Or(s.Isolation, IsolationAuto)
	s.OnNoFit = cmp.Or(s.OnNoFit, ActionWarn)
	s.OnUnresolved = cmp.Or(s.OnUnresolved, ActionWarn)
	s.PinLinux = cmp.Or(s.PinLinux, new(true))
	s.SetPodOS = cmp.Or(s.SetPodOS, new(false))

	s.Classes.Prefix = cmp.Or(s.Classes.Prefix, "windows")
	s.Classes.ProcessHandler = cmp.Or(s.Classes.ProcessHandler, "runhcs-wcow-process")
	s.Classes.RetireAfter = cmp.Or(s.Classes.RetireAfter, &metav1.Duration{Duration: 24 * time.Hour})
	if s.Nodes.OSTaintKeys == nil {
		s.Nodes.OSTaintKeys = DefaultOSTaintKeys()
	}
	if s.HyperV != nil {
		s.HyperV.Handler = cmp.Or(s.HyperV.Handler, StockHyperVHandler)
		s.HyperV.Overhead = cmp.Or(s.HyperV.Overhead, &Overhead{
			CPU:    new(resource.MustParse("100m")),
			Memory: new(resource.MustParse("512Mi")),
		})
	}

	s.Repair.Evict = cmp.Or(s.Repair.Evict, new(true))
	s.Repair.After = cmp.Or(s.Repair.After, &metav1.Duration{Duration: 2 * time.Minute})
	s.Repair.MaxPerMinute = cmp.Or(s.Repair.MaxPerMinute, 10)
	return s
}

// DefaultOSTaintKeys returns the default of nodes.osTaintKeys.
func DefaultOSTaintKeys() []LabelKey {
	return []LabelKey{"os", "kubernetes.io/os", "node.kubernetes.io/os", "cattle.io/os", "windows"}
}

// StockHyperVHandler is the handler that containerd has for Hyper-V. Its VM has the host's build.
const StockHyperVHandler = "runhcs-wcow-hypervisor"
