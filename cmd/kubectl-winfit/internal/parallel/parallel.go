// Package parallel spreads work that needs no I/O over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map returns the result for each input, in order.
func Map[In, Out any](inputs []In, work func(In) Out) []Out {
	results := make([]Out, len(inputs))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(inputs)) {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(inputs); i = int(taken.Add(1)) - 1 {
				results[i] = work(inputs[i])
			}
		})
	}
	workers.Wait()
	return results
}
