package policy_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

func Example() {
	config, err := policy.Compile(&v1alpha1.PolicySpec{})
	if err != nil {
		log.Fatal(err)
	}
	nodes := []*corev1.Node{{
		ObjectMeta: metav1.ObjectMeta{Name: "win", Labels: map[string]string{
			corev1.LabelOSStable: "windows", corev1.LabelArchStable: "amd64", corev1.LabelWindowsBuild: "10.0.17763",
		}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}}
	matrix := runtimeclasses.Compute(config, nodes)
	cluster := policy.NewCluster(config, "winfit-system", nodes, matrix.Over(nil))

	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "crm:4"}}}}
	examined := cluster.Examine(pod, nil)

	// The images package gets these from registries.
	answers := policy.Answers{}
	for _, image := range examined.Wanted() {
		built := platform.Platform{OS: platform.Windows, Arch: platform.AMD64, Build: platform.Server2019}
		answers[image] = policy.Answer{Image: platform.Image{Entries: []platform.Entry{{Platform: built}}}}
	}
	decision := examined.Decide(answers)
	fmt.Println(decision.Outcome, *decision.Pod.Spec.RuntimeClassName)
	// Output: Placed windows-2019
}
