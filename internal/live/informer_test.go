package live

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/winfit/winfit/internal/testsupport/fixture"
)

func TestAListIsReadInPagesAndTrimmed(t *testing.T) {
	g := NewWithT(t)
	const nodes = 2*pageSize + 1
	list, err := listTrimmed(t.Context(), &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		g.Expect(options).To(And(HaveField("Limit", BeEquivalentTo(pageSize)), HaveField("ResourceVersion", "")))
		page := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
		next, _ := strconv.Atoi(options.Continue)
		for ; next < nodes && len(page.Items) < pageSize; next++ {
			page.Items = append(page.Items, *fixture.Overlay(fixture.Node(fmt.Sprint("2022-", next)), "status: {images: [{names: [bulk]}]}"))
		}
		if next < nodes {
			page.Continue = strconv.Itoa(next)
		}
		return page, nil
	}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(list).To(HaveField("ResourceVersion", "7"))
	g.Expect(meta.ExtractList(list)).To(And(HaveLen(nodes), HaveEach(And(HaveField("Status.Images", BeEmpty()), HaveField("Labels", HaveKey(corev1.LabelWindowsBuild))))))
}

func TestOnlyChangesThatMatterWakeTheStore(t *testing.T) {
	for change, wakes := range map[string]bool{
		`status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-01-01T00:00:00Z"}, {type: DiskPressure}]}`: false,
		`metadata: {resourceVersion: "2", annotations: {a: b}}`:                                                                  false,
		`status: {conditions: [{status: Unknown}]}`:                                                                              true,
		`metadata: {labels: {a: b}}`:                                                                                             true,
		`spec: {unschedulable: true}`:                                                                                            true,
		`spec: {taints: [{key: a}]}`:                                                                                             true,
	} {
		woken := false
		onChange(func() { woken = true }).OnUpdate(trimmed(fixture.Node("2022")), trimmed(fixture.Overlay(fixture.Node("2022"), change)))
		NewWithT(t).Expect(woken).To(Equal(wakes), change)
	}
}
