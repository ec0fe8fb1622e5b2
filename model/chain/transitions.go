package chain

import (
	"strings"

	"github.com/hinge/hinge/internal/lattice"
)

// Boundary is the pseudo-tag for the start (BOS) or the end (EOS) of a sequence in a transition.
const Boundary = lattice.Boundary

// BIO returns the constraints of the BIO scheme for Options.Allowed: I-X follows only B-X or I-X,
// and a bare I only B or I. Other tags are unconstrained.
func BIO(tagNames []string) func(from, to int) bool {
	return func(from, to int) bool {
		if to == Boundary {
			return true
		}
		kind, inside := strings.CutPrefix(tagNames[to], "I")
		if !inside || kind != "" && kind[0] != '-' {
			return true
		}
		return from != Boundary && (from == to || tagNames[from] == "B"+kind)
	}
}

// buildPenalties returns a transition matrix of −Inf for forbidden transitions and 0 for the others, or nil if allowed is nil.
func buildPenalties(layout lattice.Layout, allowed func(from, to int) bool) []float32 {
	if allowed == nil {
		return nil
	}
	penalties := make([]float32, layout.Size())
	for from := Boundary; from < layout.TagCount; from++ {
		for to := Boundary; to < layout.TagCount; to++ {
			if (from != Boundary || to != Boundary) && !allowed(from, to) {
				penalties[layout.Index(from, to)] = lattice.Forbidden
			}
		}
	}
	return penalties
}
