package reason

// NoNodeTakesIt is for an unscheduled pod that no open node takes as it is stored, though a new one would start.
type NoNodeTakesIt struct {
	notSelected
	// Obstacle keeps it off Nodes, where a new one would start.
	Obstacle Reason
	Nodes    []string
	Fix      Fix
}

// Narrowed is for an unscheduled pod that is kept off open nodes which a new pod may use.
type Narrowed struct {
	notSelected
	Nodes []string
	Fix   Fix
}

// NotRunning is what the scheduler or kubelet says of a pod that does not run.
type NotRunning struct {
	// Container is set if kubelet speaks of one.
	Container   string
	ByScheduler bool
	// Reason and Words are theirs. Exit is the container's last exit code, if it has ended.
	Reason, Words string
	Exit          int32
}

// Code implements Reason.
func (NotRunning) Code() Code { return CodeNotRunning }

// RefusedByCluster is for a pod that a house rule or another webhook refused in a dry run.
type RefusedByCluster struct {
	// Words are the API server's.
	Words string
	// PassesAsWritten is set if the pod is admitted without winfit's changes.
	PassesAsWritten bool
	// OtherWords are set if it is then refused for something else, which may be the label that kept winfit from it.
	OtherWords string
}

// Code implements Reason.
func (RefusedByCluster) Code() Code { return CodeDenied }

// NeedsWinfit is for a workload that starts only with winfit, which is not admitting pods.
type NeedsWinfit struct{ Without Reason }

// Code implements Reason.
func (r NeedsWinfit) Code() Code { return r.Without.Code() }
