// Package metrics defines winfit's Prometheus metrics. Every label has a fixed
// set of values, and every series is present from the start.
package metrics

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Component is a part of the manager.
type Component string

// The components.
const (
	PodWebhook                = Component(admission.PodWebhook)
	WorkloadWebhook           = Component(admission.WorkloadWebhook)
	DebugWebhook              = Component(admission.DebugWebhook)
	Lookup          Component = "lookup"
	Matrix          Component = "matrix"
	Repair          Component = "repair"
	Certificates    Component = "certificates"
	SelfCheck       Component = "self-check"
)

// Metrics is the manager's instruments.
type Metrics struct {
	CacheHits         prometheus.Counter
	CertificateExpiry prometheus.Gauge
	Leader            prometheus.Gauge
	PolicyProblems    prometheus.Gauge
	StrandedPods      prometheus.Gauge
	Evictions         prometheus.Counter
	ViewAge           prometheus.Gauge

	WebhookUnreachable, UnreadableRegistries, WaitingPods prometheus.Gauge

	decisions, lookups, faults *prometheus.CounterVec
	refusals                   prometheus.Counter
	admission                  *prometheus.HistogramVec
	nodes, classes             *prometheus.GaugeVec
}

// New registers the metrics.
func New(registerer prometheus.Registerer) *Metrics {
	with := promauto.With(prometheus.WrapRegistererWithPrefix("winfit_", registerer))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		CacheHits:         counters("lookup_cache_hits_total", "Images answered from the cache.").WithLabelValues(),
		CertificateExpiry: gauges("certificate_expiry_timestamp_seconds", "When the serving certificate expires.").WithLabelValues(),
		Leader:            gauges("leader", "1 on the replica that reconciles and repairs.").WithLabelValues(),
		PolicyProblems:    gauges("policy_problems", "Conditions of the policy that report something wrong.").WithLabelValues(),
		StrandedPods:      gauges("stranded_pods", "Pods that cannot start where they are; 0 on followers.").WithLabelValues(),
		Evictions:         counters("evictions_total", "Stranded pods evicted.").WithLabelValues(),
		ViewAge:           gauges("view_age_seconds", "Time since the view of the cluster was known to be current.").WithLabelValues(),

		WebhookUnreachable:   gauges("webhook_unreachable", "1 while the API server does not get winfit's answers; 0 on followers.").WithLabelValues(),
		UnreadableRegistries: gauges("unreadable_registries", "Hosts whose look-ups keep failing; 0 on followers.").WithLabelValues(),
		WaitingPods:          gauges("waiting_pods", "Unscheduled pods whose outcome is Waiting; 0 on followers.").WithLabelValues(),

		decisions: counters("decisions_total", "Decisions of the pod webhook.", "outcome", "isolation"),
		refusals:  counters("refusals_total", "Pods marked for denial.").WithLabelValues(),
		lookups:   counters("lookups_total", "Exchanges with registries.", "result"),
		faults:    counters("internal_faults_total", "Failures of winfit itself.", "component"),
		nodes:     gauges("nodes", "Nodes by Windows build, while there is a policy.", "build"),
		classes:   gauges("runtime_classes", "RuntimeClasses that winfit owns.", "isolation"),
		admission: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "admission_duration_seconds", Help: "Time taken to answer the API server.",
			Buckets: []float64{0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5},
		}, []string{"webhook"}),
	}
	gauges("build_info", "The running version.", "version", "go_version").WithLabelValues(version.String(), runtime.Version()).Set(1)
	m.startAtZero()
	return m
}

func (m *Metrics) startAtZero() {
	for _, outcome := range []v1alpha1.Outcome{v1alpha1.Skipped, v1alpha1.Conflict, v1alpha1.Unresolved, v1alpha1.Linux, v1alpha1.Waiting, v1alpha1.Placed} {
		for _, isolation := range []v1alpha1.Isolation{"", v1alpha1.IsolationProcess, v1alpha1.IsolationHyperV} {
			m.decisions.WithLabelValues(string(outcome), isolationLabel(isolation))
		}
	}
	for _, result := range registry.Results() {
		m.lookups.WithLabelValues(string(result))
	}
	for _, component := range []Component{PodWebhook, WorkloadWebhook, DebugWebhook, Lookup, Matrix, Repair, Certificates, SelfCheck} {
		m.faults.WithLabelValues(string(component))
	}
	m.admission.WithLabelValues(string(PodWebhook))
	m.admission.WithLabelValues(string(WorkloadWebhook))
	m.Inventory(nil, nil)
}

func isolationLabel(isolation v1alpha1.Isolation) string {
	if isolation == "" {
		return "None"
	}
	return string(isolation)
}

// Decided counts a decision.
func (m *Metrics) Decided(d *policy.Decision) {
	m.decisions.WithLabelValues(string(d.Outcome), isolationLabel(d.Isolation)).Inc()
	if d.Refused {
		m.refusals.Inc()
	}
}

// Answered records how long a webhook took.
func (m *Metrics) Answered(webhook admission.Name, took time.Duration) {
	m.admission.WithLabelValues(string(webhook)).Observe(took.Seconds())
}

// Asked counts an exchange with a registry.
func (m *Metrics) Asked(result registry.Result) { m.lookups.WithLabelValues(string(result)).Inc() }

// Fault counts a failure of winfit's own.
func (m *Metrics) Fault(component Component) {
	m.faults.WithLabelValues(string(component)).Inc()
}

// Inventory sets the counts of nodes and classes.
func (m *Metrics) Inventory(nodes map[platform.Platform]int, classes map[v1alpha1.Isolation]int) {
	byBuild := map[string]int{"linux": 0, "unlabelled": 0, "other": 0}
	for _, build := range platform.KnownBuilds() {
		byBuild[build.Version()] = 0
	}
	for host, count := range nodes {
		switch {
		case host.OS == platform.Linux:
			byBuild["linux"] += count
		case host.Build == 0:
			byBuild["unlabelled"] += count
		case host.Build.Known():
			byBuild[host.Build.Version()] += count
		default:
			byBuild["other"] += count
		}
	}
	for build, count := range byBuild {
		m.nodes.WithLabelValues(build).Set(float64(count))
	}
	for _, isolation := range []v1alpha1.Isolation{v1alpha1.IsolationProcess, v1alpha1.IsolationHyperV} {
		m.classes.WithLabelValues(string(isolation)).Set(float64(classes[isolation]))
	}
}
