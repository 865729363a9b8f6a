package racy

import (
	"os"
	"testing"
	"time"
)

func TestMain(m *testing.M) { os.Exit(m.Run()) }

func fetch(room int) {
	result := make(chan int, room)
	go func() { result <- 1 }()
	select {
	case <-result:
	case <-time.After(time.Second):
	}
}

func TestAbandoned(t *testing.T) { fetch(0) }

func TestBuffered(t *testing.T) { fetch(1) }

func TestOrder(t *testing.T) {
	order := make(chan int, 2)
	go func() { order <- 1 }()
	go func() { order <- 2 }()
	if <-order == 1 {
		t.Error("the first came first")
	}
}

func TestHour(t *testing.T) { time.Sleep(time.Hour) }
