package chain

import (
	"fmt"

	"github.com/hinge/hinge/internal/template"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// Tokens is a list of tokens, given as text or as features. It aliases the memory passed to its constructor.
type Tokens struct {
	rows   linear.Rows
	text   template.Tokens
	isText bool
}

// Words returns tokens that are one word each. A template extracts their features.
func Words(words []string) Tokens { return Tokens{text: template.Tokens{Words: words}, isText: true} }

// Columns returns tokens that each list their columns, such as a word and its part of speech.
// A template extracts their features.
func Columns(tokens [][]string) Tokens {
	return Tokens{text: template.Tokens{Columns: tokens}, isText: true}
}

// Rows returns tokens with a row of features for each.
func Rows(rows linear.Rows) Tokens { return Tokens{rows: rows} }

// Dense returns tokens with a row of x for each.
func Dense(x kernels.Matrix) Tokens { return Rows(linear.Dense(x)) }

// Sparse returns tokens with a row of x for each. In tagging, columns that the model lacks are ignored.
func Sparse(x kernels.Sparse) Tokens { return Rows(linear.Sparse(x)) }

// Named returns tokens with a list of feature names for each, such as "word=the". Each name has the value 1.
// In tagging, names that the model lacks are ignored.
func Named(features [][]string) Tokens { return Rows(linear.Named(features)) }

// Len returns the number of tokens.
func (x *Tokens) Len() int {
	if x.isText {
		return x.text.Len()
	}
	return x.rows.Len()
}

// checkStarts returns an error unless starts partitions tokenCount tokens into sequences.
func checkStarts(starts []int, tokenCount int) error {
	if len(starts) == 0 && tokenCount == 0 {
		return nil
	}
	if len(starts) == 0 || starts[0] != 0 || starts[len(starts)-1] != tokenCount {
		return fmt.Errorf("%w: starts must begin with 0 and end with the number of tokens, %d", kernels.ErrShape, tokenCount)
	}
	for s := range len(starts) - 1 {
		if starts[s] > starts[s+1] {
			return fmt.Errorf("%w: sequence %d starts at %d, after its end at %d", kernels.ErrShape, s, starts[s], starts[s+1])
		}
	}
	return nil
}
