package namesake

import "testing"

func TestLog(t *testing.T) { t.Log("here") }
