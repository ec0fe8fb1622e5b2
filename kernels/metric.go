package kernels

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hinge/hinge/internal/pairwise"
)

// Metric is a distance or similarity function of two rows a and b. The error bounds hold for every pair of finite rows.
type Metric int

const (
	// Euclidean is ‖a − b‖, with relative error at most 1e-5. Equal rows give exactly 0.
	Euclidean Metric = iota
	// SquaredEuclidean is ‖a − b‖², with relative error at most 2e-5 where float32 can represent it.
	SquaredEuclidean
	// Cosine is 1 − a·b/(‖a‖‖b‖), in [0, 2], with absolute error at most 1e-5. A zero row is at distance 1 from every row.
	Cosine
	// Dot is a·b, with error at most 1e-5·‖a‖‖b‖. It is a similarity: larger is nearer.
	Dot
)

// ErrMetric is wrapped by errors for a Metric that is none of the constants.
var ErrMetric = pairwise.ErrMetric

var metricNames = []string{Euclidean: "euclidean", SquaredEuclidean: "squared", Cosine: "cosine", Dot: "dot"}

// Check returns an error that wraps ErrMetric unless m is one of the constants.
func (m Metric) Check() error {
	if m < Euclidean || m > Dot {
		return fmt.Errorf("%w %d", ErrMetric, int(m))
	}
	return nil
}

// String returns euclidean, squared, cosine or dot.
func (m Metric) String() string {
	if m.Check() != nil {
		return fmt.Sprintf("Metric(%d)", int(m))
	}
	return metricNames[m]
}

// MarshalText returns the same name as String.
func (m Metric) MarshalText() ([]byte, error) { return []byte(m.String()), m.Check() }

// UnmarshalText parses a name that String returns, ignoring case.
func (m *Metric) UnmarshalText(text []byte) error {
	i := slices.Index(metricNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("%w %q: expected one of %s", ErrMetric, text, strings.Join(metricNames, ", "))
	}
	*m = Metric(i)
	return nil
}

// Between returns the distance between a and b, within the metric's bound. A method value such as Cosine.Between can be passed to
// any library that takes a func(a, b []float32) float32. It panics if the lengths differ, or if m is none of the constants.
func (m Metric) Between(a, b []float32) float32 {
	return pairwise.ComputeDistance(a, b, pairwise.Metric(m))
}
