package matrix

// Fill sets every element of x to v.
func Fill(x []float32, v float32) {
	for i := range x {
		x[i] = v
	}
}

// Copy is a preemptible version of the built-in copy, for slices that do not overlap. The built-in cannot be preempted, so a
// long copy, or a loop of only short copies, delays the garbage collector while every other goroutine is stopped.
func Copy[T any](dst, src []T) int {
	n := min(len(dst), len(src))
	for from := 0; from < n; from += MaxValuesPerCall {
		to := min(from+MaxValuesPerCall, n)
		copy(dst[from:to], src[from:to])
		AllowPreemption()
	}
	return n
}

// Clear is a preemptible version of the built-in clear; see Copy.
func Clear[T any](x []T) {
	for from := 0; from < len(x); from += MaxValuesPerCall {
		clear(x[from:min(from+MaxValuesPerCall, len(x))])
		AllowPreemption()
	}
}

// Clone is a preemptible version of slices.Clone; see Copy.
func Clone[T any](x []T) []T {
	clone := make([]T, len(x))
	Copy(clone, x)
	return clone
}

// AllowPreemption is a preemption point: the scheduler can stop the goroutine at its stack check. It calls doNothing
// because the compiler omits that check from leaf functions.
//
//go:noinline
func AllowPreemption() { doNothing() }

//go:noinline
func doNothing() {}
