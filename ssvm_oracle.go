package hinge

import "math"

// oracle adapts a Structure to the solver, for one goroutine.
type oracle[Y any] struct {
	Stepper[Y]
	generic    *genericStepper[Y]
	prefetcher Prefetcher[Y]
	ranker     Ranker[Y]
}

func newOracle[Y any](p Structure[Y]) *oracle[Y] {
	generic := &genericStepper[Y]{problem: p}
	o := &oracle[Y]{Stepper: generic, generic: generic}
	if accelerated, ok := p.(Accelerated[Y]); ok {
		o.Stepper = accelerated.NewStepper()
	}
	o.prefetcher, _ = o.Stepper.(Prefetcher[Y])
	o.ranker, _ = o.Stepper.(Ranker[Y])
	return o
}

func (o *oracle[Y]) NextViolated(i int, reuse Y) (Y, float64) {
	if o.ranker == nil {
		return reuse, math.Inf(-1)
	}
	return o.ranker.NextViolated(i, reuse)
}

func (o *oracle[Y]) Prefetch(i int, ys []Y) {
	if o.prefetcher != nil {
		o.prefetcher.Prefetch(i, ys)
	}
}

func (o *oracle[Y]) Loss(i int, y Y) float64 { return o.generic.problem.Loss(i, y) }

func (o *oracle[Y]) ExactMostViolated(w []float32, i int, reuse Y) Y {
	return o.generic.problem.MostViolated(w, i, reuse)
}

func (o *oracle[Y]) Complete(w []float32, i int, reuse Y) Y {
	return o.generic.problem.(LatentProblem[Y]).Complete(w, i, reuse)
}

func (o *oracle[Y]) ExactScore(w []float32, i int, y Y) float64 {
	return o.generic.computeScore(w, i, y)
}

func (o *oracle[Y]) ExactAdd(sum []float64, i int, y Y, factor float64) {
	o.generic.phi = Features{mode: addToSum, factor: factor, sum: sum}
	o.generic.problem.Features(&o.generic.phi, i, y)
}

// genericStepper is a Stepper for any Structure. It recomputes feature vectors instead of caching them.
type genericStepper[Y any] struct {
	problem Structure[Y]
	phi     Features
	// difference is all zeros between calls.
	difference []float64
	touched    []int
}

func (s *genericStepper[Y]) computeScore(w []float32, i int, y Y) float64 {
	s.phi = Features{mode: dotWeights, weights: w}
	s.problem.Features(&s.phi, i, y)
	return s.phi.dot
}

func (s *genericStepper[Y]) Scores(dst []float64, w []float32, i int, ys []Y) {
	for k, y := range ys {
		dst[k] = s.computeScore(w, i, y)
	}
}

func (s *genericStepper[Y]) MostViolated(w []float32, i int, reuse Y) (Y, float64) {
	y := s.problem.MostViolated(w, i, reuse)
	return y, s.problem.Loss(i, y) + s.computeScore(w, i, y)
}

func (s *genericStepper[Y]) Distances(dst []float64, i int, y Y, ys []Y) {
	if s.difference == nil {
		_, dim := s.problem.Size()
		s.difference = make([]float64, dim)
	}
	for k, other := range ys {
		s.phi = Features{mode: addAndTrack, factor: 1, sum: s.difference, touched: s.touched[:0]}
		s.problem.Features(&s.phi, i, y)
		s.phi.factor = -1
		s.problem.Features(&s.phi, i, other)
		s.touched = s.phi.touched
		dst[k] = 0
		for _, j := range s.touched {
			dst[k] += s.difference[j] * s.difference[j]
			s.difference[j] = 0
		}
	}
}

func (s *genericStepper[Y]) Update(w []float32, i int, ys []Y, steps []float64) {
	for k, step := range steps {
		if step != 0 {
			s.phi = Features{mode: addToWeights, factor: step, weights: w}
			s.problem.Features(&s.phi, i, ys[k])
		}
	}
}
