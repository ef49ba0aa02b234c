package repair

import corev1 "k8s.io/api/core/v1"

// replicas are pods that differ in nothing that a judgement reads, so that a change
// which bears on a large backlog costs one judgement for each owner.
type replicas struct {
	scope scope
	body  bodyID
}

// vouch records that a pod's replicas are fine. One with a name of its own has none, since a rule's share goes by the name.
func (t *term) vouch(pod *corev1.Pod, body bodyID, j judgement) {
	if pod.GenerateName == "" {
		return
	}
	current := t.outlinesOf(j.snapshot).of(j.scope, j.namespace)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fineAt[replicas{j.scope, body}] = current
}

// isVouchedFor reports whether a pod that was fine still is, as another replica has shown.
func (t *term) isVouchedFor(p *trackedPod, j judgement) bool {
	if p.state != fine || p.unwatched {
		return false
	}
	current := t.outlinesOf(j.snapshot).of(p.scope, j.namespace)
	t.mu.Lock()
	defer t.mu.Unlock()
	at, known := t.fineAt[replicas{p.scope, p.body}]
	return known && at == current
}

// forgetVouching makes the next judgements look at images again.
func (t *term) forgetVouching() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fineAt = map[replicas]outline{}
}
