// Package batch gathers lines, and passes them on several at a time.
//
// It has two concurrency bugs on purpose, which docs/guide.md finds and fixes.
package batch

import (
	"sync"
	"time"
)

// A Writer may be used by several goroutines at once.
type Writer struct {
	out   chan<- []string
	delay time.Duration

	mu      sync.Mutex
	pending []string
}

// NewWriter returns a Writer that sends each line to out within delay.
func NewWriter(out chan<- []string, delay time.Duration) *Writer {
	return &Writer{out: out, delay: delay}
}

// Add puts a line in the next batch.
func (w *Writer) Add(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) == 0 {
		time.AfterFunc(w.delay, w.Flush)
	}
	w.pending = append(w.pending, line)
}

// Flush sends the lines that are waiting.
func (w *Writer) Flush() {
	w.mu.Lock()
	lines := w.pending
	w.pending = w.pending[:0]
	w.mu.Unlock()
	if len(lines) > 0 {
		w.out <- lines
	}
}

// Close sends the last lines, and closes the channel. No Add may follow it.
func (w *Writer) Close() {
	w.Flush()
	close(w.out)
}
