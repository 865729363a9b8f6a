package events

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

var long = flag.Bool("long", false, "print a long line")

func TestParent(t *testing.T) {
	t.Attr("key", "two words")
	t.Run("parallel", func(t *testing.T) {
		t.Parallel()
		fmt.Print("no end of line")
	})
	t.Run("skipped", func(t *testing.T) { t.Skip("not today") })
	fmt.Println("--- FAIL: TestNoneSuch (0.00s)")
}

func TestChild(t *testing.T) {
	child := exec.Command("echo", `a "child"`)
	child.Stdout = os.Stderr
	t.Error(child.Run())
}

func TestLong(t *testing.T) {
	if *long {
		fmt.Println(strings.Repeat("€", 50_000) + "\xff")
	}
}

func Example() {
	fmt.Println("this")
	// Output: that
}

func BenchmarkSkipped(b *testing.B) { b.Skip("no time") }
