package hinge

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Loss selects one of the two forms of the structural objective. The zero value is unset: it means MaxMargin,
// except that package multiclass may fall back to Logistic where the MaxMargin solution is degenerate.
type Loss int

// The losses.
const (
	// MaxMargin is the structural SVM's hinge loss.
	MaxMargin Loss = iota + 1
	// Logistic replaces the maximum by a log-sum-exp, and gives probabilities. See TrainLogistic.
	Logistic
)

// ErrNoProbabilities is returned when probabilities are requested from a max-margin model.
var ErrNoProbabilities = errors.New("a max-margin model gives no probabilities: train it with --loss logistic, or in Go with Loss: hinge.Logistic")

var errNoLogisticForm = errors.New("this kind of model has no logistic loss: leave Loss unset")

var lossNames = []string{MaxMargin: "hinge", Logistic: "logistic"}

func (l Loss) checkRange() error {
	if l < 0 || l > Logistic {
		return fmt.Errorf("unknown loss %d", int(l))
	}
	return nil
}

// String returns hinge or logistic, or "" if l is unset.
func (l Loss) String() string {
	if l.checkRange() != nil {
		return fmt.Sprintf("Loss(%d)", int(l))
	}
	return lossNames[l]
}

// MarshalText returns the name that String does.
func (l Loss) MarshalText() ([]byte, error) { return []byte(l.String()), l.checkRange() }

// UnmarshalText parses a name that String returns, ignoring case.
func (l *Loss) UnmarshalText(text []byte) error {
	i := slices.Index(lossNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown loss %q: expected %s", text, strings.Join(lossNames[MaxMargin:], " or "))
	}
	*l = Loss(i)
	return nil
}
