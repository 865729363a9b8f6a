package batch

import (
	"slices"
	"testing"
	"time"
)

func TestEveryLineArrives(t *testing.T) {
	want := []string{"one", "two", "three"}
	out := make(chan []string)
	go func() {
		w := NewWriter(out, time.Second)
		for _, line := range want {
			w.Add(line)
		}
		w.Close()
	}()

	var got []string
	for lines := range out {
		got = append(got, lines...)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
