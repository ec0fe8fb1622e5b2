package vm

// Combine is an associative operation, such as Machine.Add or Machine.Max.
type Combine func(a, b Vec) Vec

// Zeros returns n registers of zeros.
func (m *Machine) Zeros(n int) []Vec {
	vs := make([]Vec, n)
	for i := range vs {
		vs[i] = m.Zero()
	}
	return vs
}

// ReduceTree combines vs lane by lane, in a balanced tree.
func ReduceTree(op Combine, vs []Vec) Vec {
	if len(vs) == 1 {
		return vs[0]
	}
	return op(ReduceTree(op, vs[:len(vs)/2]), ReduceTree(op, vs[len(vs)/2:]))
}

// Reduce combines the 32-bit lanes of v, and returns the result in every lane.
func (m *Machine) Reduce(op Combine, v Vec) Vec { return m.reduceFrom(1, op, v) }

// Sum64 adds the float64 lanes of v, and returns the sum in every lane.
func (m *Machine) Sum64(v Vec) Vec { return m.reduceFrom(2, m.Add64, v) }

// SumEach64 returns the Sum64 of a and of b in the first two float64 lanes.
func (m *Machine) SumEach64(a, b Vec) Vec {
	return m.reduceFrom(4, m.Add64, m.Add64(m.transposeLanes(a, b, 2)))
}

func (m *Machine) reduceFrom(width int, op Combine, v Vec) Vec {
	for distance := m.Lanes / 2; distance >= width; distance /= 2 {
		v = op(v, m.emitVectorOp(OpSwapLanes, distance, v))
	}
	return v
}

// ReducePairs combines lanes 2i and 2i + 1: those of a into lane 2i, and those of b into lane 2i + 1.
func (m *Machine) ReducePairs(op Combine, a, b Vec) Vec {
	if a == b {
		return op(a, m.SwapLanes(a, 1))
	}
	return op(m.transposeLanes(a, b, 1))
}

// ReduceEach returns a vector whose lane i is the reduction of vs[i]. len(vs) must be a power of two, at most Lanes.
func (m *Machine) ReduceEach(op Combine, vs []Vec) Vec {
	distance := 1
	for ; len(vs) > 1; distance *= 2 {
		merged := make([]Vec, len(vs)/2)
		for i := range merged {
			merged[i] = op(m.transposeLanes(vs[2*i], vs[2*i+1], distance))
		}
		vs = merged
	}
	return m.reduceFrom(distance, op, vs[0])
}

// Transpose replaces Lanes vectors by their transpose.
func (m *Machine) Transpose(vs []Vec) {
	for distance := 1; distance < m.Lanes; distance *= 2 {
		for i := range vs {
			if i&distance == 0 {
				vs[i], vs[i+distance] = m.transposeLanes(vs[i], vs[i+distance], distance)
			}
		}
	}
}

// transposeLanes transposes the 2×2 blocks formed by a and b, where each block element is distance lanes wide.
func (m *Machine) transposeLanes(a, b Vec, distance int) (even, odd Vec) {
	return m.emitVectorOp(OpTransposeEven, distance, a, b), m.emitVectorOp(OpTransposeOdd, distance, a, b)
}
