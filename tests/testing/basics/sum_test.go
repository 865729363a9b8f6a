package basics

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
)

var word = flag.String("word", "none", "a flag of the tests' own")

func TestSum(t *testing.T) {
	for _, name := range []string{"one two", "one two", ""} {
		t.Run(name, func(t *testing.T) { t.Log(sum(1, 2), *word) })
	}
	t.Run("skipped", func(t *testing.T) { t.Skip("not today") })
	fmt.Fprint(t.Output(), "two\nlines")
}

func TestParallel(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	t.Cleanup(func() { both.Wait() })
	for range 2 {
		t.Run("half", func(t *testing.T) {
			t.Parallel()
			both.Done()
			both.Wait()
		})
	}
}

func TestSurroundings(t *testing.T) {
	var dir string
	t.Run("inside", func(t *testing.T) {
		dir = t.TempDir()
		t.Setenv("FIXTURE", "set")
		t.Chdir(dir)
		t.Cleanup(func() { t.Log("second:", t.Context().Err()) })
		t.Cleanup(func() { t.Log("first") })
		t.Log(os.Getenv("FIXTURE"), t.Context().Err(), os.WriteFile("file", nil, 0o666))
	})
	_, err := os.Stat(dir)
	_, isSet := os.LookupEnv("FIXTURE")
	text, _ := os.ReadFile("testdata.txt")
	t.Logf("%v %v %q %v", os.IsNotExist(err), isSet, text, testing.Testing())
}

func Testify(int) {}

func FuzzSum(f *testing.F) {
	f.Add(1, "a")
	f.Fuzz(func(t *testing.T, n int, s string) { t.Log(n, s) })
}

func Example() {
	fmt.Println(sum(1, 2))
	os.Stdout.Close() // as a logger does with its writer
	// Output: 3
}

func Example_unordered() {
	fmt.Println("b\na")
	// Unordered output:
	// a
	// b
}

func Example_notRun() { panic("it states no output") }
