package failing

import (
	"fmt"
	"testing"
)

func complain(tb testing.TB) {
	tb.Helper()
	tb.Error("two\nlines")
}

func tidy(t *testing.T) {
	t.Helper()
	t.Cleanup(func() {
		t.Helper()
		t.Fatal("from a cleanup")
	})
}

func TestNested(t *testing.T) {
	t.Cleanup(func() { t.Log("still cleaned") })
	tidy(t)
	t.Run("outer", func(t *testing.T) {
		t.Run("fine", func(t *testing.T) { t.Log("hidden") })
		t.Run("inner", func(t *testing.T) {
			complain(t)
			t.FailNow()
			t.Log("unreached")
		})
	})
}

func TestSecond(t *testing.T) { t.Fail() }

func Example() {
	fmt.Println("this")
	// Output: that
}
