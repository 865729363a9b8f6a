package leftover

import (
	"sync/atomic"
	"testing"
)

var ended atomic.Bool

func TestStopsItsWorker(t *testing.T) {
	stop := make(chan struct{})
	defer close(stop)
	go func() {
		<-stop
		ended.Store(true)
	}()
}

func TestFindsItGone(t *testing.T) {
	if !ended.Load() {
		t.Error("the last test's worker has had no turn")
	}
}
