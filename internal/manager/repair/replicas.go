package repair

import corev1 "k8s.io/api/core/v1"

// replicas are pods that differ in nothing that a judgement reads, so that a change
// which bears on a large backlog costs one judgement for each owner.
type replicas struct {
	scope scope
	spec  specHash
}

// cacheResult records that a pod's replicas are fine. One with a name of its own has none, since a rule's share goes by the name.
func (l *leaderState) cacheResult(pod *corev1.Pod, spec specHash, j judgement) {
	if pod.GenerateName == "" {
		return
	}
	current := l.fingerprintsOf(j.snapshot).of(j.scope, j.namespace)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fineAt[replicas{j.scope, spec}] = current
}

// hasCachedResult reports whether a pod that was fine still is, as another replica has shown.
func (l *leaderState) hasCachedResult(p *trackedPod, j judgement) bool {
	if p.state != fine || p.unwatched {
		return false
	}
	current := l.fingerprintsOf(j.snapshot).of(p.scope, j.namespace)
	l.mu.Lock()
	defer l.mu.Unlock()
	at, known := l.fineAt[replicas{p.scope, p.spec}]
	return known && at == current
}

// clearResults makes the next judgements look at images again.
func (l *leaderState) clearResults() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fineAt = map[replicas]fingerprint{}
}
