package solver

import "math"

const (
	// maxIdleVisits is the number of visits for which an output with a zero dual variable stays in the working set.
	maxIdleVisits = 1
	// A visit solves its subproblem approximately, since the other examples will change the scores again.
	stepsPerMember  = 2
	spreadReduction = 0.3
)

// workingSet holds the outputs that have a dual variable for one example. Index 0 is the ground truth.
type workingSet[Y any] struct {
	outputs []Y
	members []member
	// distances holds ‖Φ_a − Φ_b‖² at a·cap(members) + b. Unlike inner products,
	// distances suffer no cancellation when outputs have most of their features in common.
	distances []float32
}

type member struct {
	loss float64
	// alpha is the dual variable. Those of a working set sum to its example's cost.
	alpha float64
	// idleVisits counts the visits since alpha was last positive.
	idleVisits int32
}

func (s *workingSet[Y]) getDistanceRow(a int) []float32 {
	return s.distances[a*cap(s.members):][:len(s.members)]
}

func (s *workingSet[Y]) setDistances(a int, distances []float64) {
	stride := cap(s.members)
	for b, distance := range distances {
		s.distances[a*stride+b] = float32(distance)
		s.distances[b*stride+a] = float32(distance)
	}
	s.distances[a*stride+a] = 0
}

// addOutput appends y with a zero dual variable, and returns an output whose memory may be reused.
func (s *workingSet[Y]) addOutput(storage *arena[Y], y Y, loss float64, distances []float64) (free Y) {
	size := len(s.members)
	if size == cap(s.members) {
		s.growCapacity(storage, size+max(2, size/2))
	}
	s.outputs = s.outputs[:size+1]
	free, s.outputs[size] = s.outputs[size], y
	s.members = append(s.members, member{loss: loss})
	s.setDistances(size, distances)
	return free
}

func (s *workingSet[Y]) growCapacity(storage *arena[Y], capacity int) {
	distances := allocateSlice(&storage.distances, capacity*capacity)
	for a := range s.members {
		copy(distances[a*capacity:], s.getDistanceRow(a))
	}
	s.distances = distances
	s.outputs = append(allocateSlice(&storage.outputs, capacity)[:0], s.outputs...)
	s.members = append(allocateSlice(&storage.members, capacity)[:0], s.members...)
}

// arena allocates the working sets' many small slices from a few large ones.
type arena[Y any] struct {
	outputs   []Y
	members   []member
	distances []float32
}

// allocateSlice returns the first n elements of *free, which it first replaces by a new block if it is too short.
func allocateSlice[T any](free *[]T, n int) []T {
	const blockLength = 1024
	if len(*free) < n {
		*free = make([]T, max(n, blockLength))
	}
	allocated := (*free)[:n:n]
	*free = (*free)[n:]
	return allocated
}

// removeOutput moves the last member to index a, and leaves the removed output past the end for addOutput to return.
func (s *workingSet[Y]) removeOutput(a int) {
	last, stride := len(s.members)-1, cap(s.members)
	for b, distance := range s.getDistanceRow(last) {
		s.distances[a*stride+b] = distance
		s.distances[b*stride+a] = distance
	}
	s.distances[a*stride+a] = 0
	s.outputs[a], s.outputs[last] = s.outputs[last], s.outputs[a]
	s.members[a] = s.members[last]
	s.outputs, s.members = s.outputs[:last], s.members[:last]
}

// pruneInactive removes the outputs whose dual variable has been 0 for more than maxIdleVisits visits.
func (s *workingSet[Y]) pruneInactive() {
	for a := len(s.members) - 1; a > 0; a-- {
		m := &s.members[a]
		if m.alpha > 0 {
			m.idleVisits = 0
			continue
		}
		m.idleVisits++
		if m.idleVisits > maxIdleVisits {
			s.removeOutput(a)
		}
	}
}

// ascendPairwise takes SMO steps on the maximal violating pair, until the spread of values has shrunk by the factor spreadReduction.
// curvature scales the distances. It keeps values current up to a common constant, and adds to transferred
// the decrease of each member's dual variable.
func (s *workingSet[Y]) ascendPairwise(values, transferred []float64, curvature float64) {
	members := s.members
	values, transferred = values[:len(members)], transferred[:len(members)]
	var targetSpread float64
	for step := range stepsPerMember * len(members) {
		to, from := 0, 0
		maxValue, minValue := math.Inf(-1), math.Inf(1)
		for a, value := range values {
			if value > maxValue {
				to, maxValue = a, value
			}
			if value < minValue && members[a].alpha > 0 {
				from, minValue = a, value
			}
		}
		spread := maxValue - minValue
		if !(spread > targetSpread) {
			break
		}
		if step == 0 {
			targetSpread = spread * spreadReduction
		}
		toDistances, fromDistances := s.getDistanceRow(to), s.getDistanceRow(from)
		amount := members[from].alpha
		if pairCurvature := curvature * float64(toDistances[from]); spread < amount*pairCurvature {
			amount = spread / pairCurvature
		}
		members[from].alpha -= amount
		members[to].alpha += amount
		transferred[from] += amount
		transferred[to] -= amount
		if len(members) == 2 {
			break
		}
		halfStep := amount * curvature / 2
		for a := range values {
			values[a] += halfStep * float64(toDistances[a]-fromDistances[a])
		}
	}
}
