package bench

import (
	"sync/atomic"
	"testing"
)

var kept []byte

func BenchmarkLoop(b *testing.B) {
	b.ReportAllocs()
	turns := 0
	for b.Loop() {
		kept = make([]byte, 64)
		turns++
	}
	b.ReportMetric(float64(turns), "turns")
}

func BenchmarkGroup(b *testing.B) {
	b.Run("parallel", func(b *testing.B) {
		var turns atomic.Int64
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				turns.Add(1)
			}
		})
		b.ReportMetric(float64(turns.Load()), "turns")
	})
	b.Run("failing", func(b *testing.B) { b.Fatal("no") })
}
