package external_test

import (
	"fmt"
	"testing"

	"example.com/fixture/external"
)

func TestMain(m *testing.M) {
	*external.Secret++
	fmt.Println("status", m.Run())
}

func TestSecret(t *testing.T) { t.Log(*external.Secret) }
