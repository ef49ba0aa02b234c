package live

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/winfit/winfit/test/support/fixture"
)

// pageSizes records the size of each page that is decoded.
type pageSizes struct {
	runtime.Decoder
	sizes []int
}

func (p *pageSizes) Decode(data []byte, kind *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	p.sizes = append(p.sizes, len(data))
	return p.Decoder.Decode(data, kind, into)
}

func TestPagesAreBoundedInSizeAndInCount(t *testing.T) {
	const pods, firstLarge, lastLarge = 1500, 300, 340
	g, bulk := NewWithT(t), strings.Repeat("x", 400_000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
		next, _ := strconv.Atoi(r.FormValue("continue"))
		for limit := fixture.Must(strconv.Atoi(r.FormValue("limit"))); next < pods && len(page.Items) < limit; next++ {
			pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(next)}}
			if firstLarge <= next && next <= lastLarge {
				pod.Annotations = map[string]string{"bulk": bulk}
			}
			page.Items = append(page.Items, pod)
		}
		if next < pods {
			page.Continue = strconv.Itoa(next)
		}
		_ = json.NewEncoder(w).Encode(page) // the client hangs up on a large page
	}))
	defer server.Close()

	decoder, visited := &pageSizes{Decoder: scheme.Codecs.UniversalDeserializer()}, 0
	source := Source{Client: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}).CoreV1().RESTClient(), Decoder: decoder, Resource: "pods"}
	g.Expect(source.each(t.Context(), func(pod runtime.Object) {
		g.Expect(pod.(*corev1.Pod).Name).To(Equal(strconv.Itoa(visited)))
		visited++
	})).To(Equal("7"))
	g.Expect(visited).To(Equal(pods))
	g.Expect(decoder.sizes).To(HaveEach(BeNumerically("<=", pageBytes)))
	g.Expect(len(decoder.sizes)).To(BeNumerically("~", 20, 12), "pages grow again after the large pods")
}
