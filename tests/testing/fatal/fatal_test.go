package fatal

import (
	"os"
	"runtime"
	"testing"
)

func TestPanic(t *testing.T) {
	t.Log("before")
	t.Run("sub", func(t *testing.T) { panic("boom") })
}

func TestGoexit(t *testing.T) { runtime.Goexit() }

func TestExit(t *testing.T) { os.Exit(0) }

func TestDeadlock(t *testing.T) { select {} }

func TestSpin(t *testing.T) {
	for {
	}
}
