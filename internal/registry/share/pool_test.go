package share

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

// fill takes places until one is refused.
func fill(p *Pool, claim func(i int) Claim) (places []*Place) {
	for {
		place := p.TryEnter(claim(len(places)))
		if place == nil {
			return places
		}
		places = append(places, place)
	}
}

func TestEachLevelLeavesRoomForItsNeighbours(t *testing.T) {
	g := NewWithT(t)
	p := NewPool(32)
	fill(p, func(int) Claim { return Claim{"p/r", "p", "a"} })
	g.Expect(p.Load().Taken).To(Equal(16))
	fill(p, func(i int) Claim { return Claim{fmt.Sprint("p/", i), "p", "a"} })
	g.Expect(p.Load().Taken).To(Equal(24))
	fill(p, func(i int) Claim { return Claim{fmt.Sprint(i), fmt.Sprint(i), "a"} })
	g.Expect(p.Load().Taken).To(Equal(28))
	g.Expect(p.TryEnter(Claim{"q/r", "q", "b"})).NotTo(BeNil())
}

func TestNamespacesThatCompeteComeToEqualShares(t *testing.T) {
	p := NewPool(30)
	of := func(namespace string) func(int) Claim { return func(int) Claim { return Claim{Namespace: namespace} } }
	var first, second []*Place
	first = fill(p, of("a"))
	// The first namespace asks again before the second does, each time that it frees a place.
	for range 100 {
		first[0].Leave()
		first = append(first[1:], fill(p, of("a"))...)
		second = append(second, fill(p, of("b"))...)
	}
	NewWithT(t).Expect(len(second)).To(BeNumerically("~", len(first), 4))
}
