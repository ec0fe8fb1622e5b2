package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

func init() {
	registerGroup(vm.Group{
		Name: "correlate",
		Kernels: []vm.Kernel{{
			Name: "ScanWindows",
			Doc: `scores each window p of a sequence that is encoded in three planes, and returns the maximum score, or −Inf.
Strand s of 2 sums taps[6j+3s+c]·planes[c·stride+p+j] over every position j and plane c. scores[p] is the larger strand sum
minus the sum of costs[p:p+kmerCount]. costs may hold +Inf; all other inputs must be finite.`,
			Signature: "func(scores, planes []float32, stride int, taps, costs []float32, kmerCount int) (maxScore float32)",
			Reads:     "matrix(planes, 3, len(scores), stride), taps, costs[:len(scores)]",
			Writes:    "scores",
			Body:      scanWindows,
		}},
	})
}

func scanWindows(m *vm.Machine) {
	const planeCount, strands = 3, 2
	m.FlushDenormals()
	negativeInfinity := float32(math.Inf(-1))
	scores, planes, costs := m.Slice("scores"), m.Slice("planes"), m.Slice("costs")
	maxScore := m.Const(negativeInfinity)
	m.Sweep(m.Len("scores"), 4, []vm.Ptr{scores, planes, costs}, func(s vm.Span) {
		forward, reverse := m.Zeros(s.Vectors), m.Zeros(s.Vectors)
		taps, stride := m.Slice("taps"), m.Int("stride")
		plane := []vm.Ptr{m.Offset(planes, vm.Imm(0))}
		for len(plane) < planeCount {
			plane = append(plane, m.Offset(plane[len(plane)-1], stride))
		}
		m.Repeat(m.Len("taps"), strands*planeCount, func() {
			for c, planePtr := range plane {
				forwardTap, reverseTap := m.Broadcast(taps.At(c)), m.Broadcast(taps.At(planeCount+c))
				for i := range s.Vectors {
					x := s.Load(planePtr, i)
					m.Set(forward[i], m.FMA(x, forwardTap, forward[i]))
					m.Set(reverse[i], m.FMA(x, reverseTap, reverse[i]))
				}
				m.Advance(planePtr, vm.Imm(1))
			}
			m.Advance(taps, vm.Imm(strands*planeCount))
		})

		sums := make([]vm.Vec, s.Vectors)
		for i := range sums {
			sums[i] = m.Max(forward[i], reverse[i])
		}
		cost := m.Offset(costs, vm.Imm(0))
		m.Repeat(m.Int("kmerCount"), 1, func() {
			for i, sum := range sums {
				m.Set(sum, m.Sub(sum, s.Load(cost, i)))
			}
			m.Advance(cost, vm.Imm(1))
		})
		for i, sum := range sums {
			s.Store(scores, i, sum)
			m.Set(maxScore, m.Max(maxScore, s.FillTail(i, sum, negativeInfinity)))
		}
	})
	m.Return("maxScore", m.Reduce(m.Max, maxScore))
}
