package memory

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	if err := Check("a small job", 2*minCheckedBytes); err != nil {
		t.Error(err)
	}
	const expected = "a large job needs 16.4 PB of memory, but only "
	if err := Check("a large job", 16.4e15); err == nil || !strings.HasPrefix(err.Error(), expected) {
		t.Errorf("got %v, expected %q", err, expected)
	}
}
