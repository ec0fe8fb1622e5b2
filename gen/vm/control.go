package vm

import "fmt"

// Cond is an integer comparison, evaluated each time that its branch executes.
type Cond struct {
	jump, inverse Op
	a             Int
	b             Operand
}

// Less is a < b.
func Less(a Int, b Operand) Cond { return Cond{OpJumpLess, OpJumpGreaterEqual, a, b} }

// GreaterEqual is a ≥ b.
func GreaterEqual(a Int, b Operand) Cond { return Less(a, b).invertCondition() }

// Equal is a == b.
func Equal(a Int, b Operand) Cond { return Cond{OpJumpEqual, OpJumpNotEqual, a, b} }

// NonZero is a ≠ 0.
func NonZero(a Int) Cond { return Equal(a, Imm(0)).invertCondition() }

func (c Cond) invertCondition() Cond { return Cond{c.inverse, c.jump, c.a, c.b} }

func (m *Machine) newLabel(kind string) string {
	m.labelCount++
	return fmt.Sprintf("%s%d", kind, m.labelCount)
}

func (m *Machine) jumpIf(c Cond, label string) {
	in := newInstr(c.jump, c.a, c.b)
	in.Label = label
	m.appendInstr(in)
}

// If runs then when c holds.
func (m *Machine) If(c Cond, then func()) {
	end := m.newLabel("endif")
	m.jumpIf(c.invertCondition(), end)
	then()
	m.appendInstr(Instr{Op: OpLabel, Label: end})
}

// IfElse runs one of two branches.
func (m *Machine) IfElse(c Cond, then, otherwise func()) {
	end := m.newLabel("endelse")
	m.If(c, func() {
		then()
		m.appendInstr(Instr{Op: OpJump, Label: end})
	})
	otherwise()
	m.appendInstr(Instr{Op: OpLabel, Label: end})
}

// While runs body for as long as c holds.
func (m *Machine) While(c Cond, body func()) {
	m.If(c, func() {
		head := m.newLabel("loop")
		m.appendInstr(Instr{Op: OpLoopHead, Label: head})
		body()
		m.jumpIf(c, head)
	})
}

// Repeat runs body and subtracts step from n, while n ≥ step.
func (m *Machine) Repeat(n Int, step int, body func()) {
	m.While(GreaterEqual(n, Imm(step)), func() {
		body()
		m.Inc(n, Imm(-step))
	})
}

// Span is the range of 32-bit elements that one iteration of Sweep covers.
type Span struct {
	Vectors int
	// Tail is set when the last vector is partial.
	Tail *Tail
	m    *Machine
}

// Span returns a span of the given number of vectors. If tail is not nil, it selects the valid lanes of the last one.
func (m *Machine) Span(vectors int, tail *Tail) Span { return Span{vectors, tail, m} }

// Load loads vector i of the span that starts at p. Lanes past the end are 0.
func (s Span) Load(p Ptr, i int) Vec {
	if s.isPartial(i) {
		return s.m.LoadTail(p.At(i*s.m.Lanes), *s.Tail)
	}
	return s.m.Load(p.At(i * s.m.Lanes))
}

// Store stores vector i of the span that starts at p.
func (s Span) Store(p Ptr, i int, v Vec) {
	if s.isPartial(i) {
		s.m.StoreTail(p.At(i*s.m.Lanes), *s.Tail, v)
		return
	}
	s.m.Store(p.At(i*s.m.Lanes), v)
}

// FillTail returns v, the value for vector i of the span, with pad in the lanes past the end.
func (s Span) FillTail(i int, v Vec, pad float32) Vec {
	if s.isPartial(i) {
		return s.m.Select(s.Tail.Mask, v, s.m.Const(pad))
	}
	return v
}

func (s Span) isPartial(i int) bool { return s.Tail != nil && i == s.Vectors-1 }

// Sweep loops over n 32-bit elements: unroll vectors at a time, then single vectors, then a tail. It overwrites n,
// and advances ptrs past the full vectors.
func (m *Machine) Sweep(n Int, unroll int, ptrs []Ptr, body func(Span)) {
	emitFullVectors := func(vectors int) {
		m.Repeat(n, vectors*m.Lanes, func() {
			body(m.Span(vectors, nil))
			for _, p := range ptrs {
				m.Advance(p, Imm(vectors*m.Lanes))
			}
		})
	}
	if unroll > 1 {
		emitFullVectors(unroll)
	}
	emitFullVectors(1)
	m.If(NonZero(n), func() {
		tail := m.Tail(n)
		body(m.Span(1, &tail))
	})
}
