package vm

import (
	"fmt"
	"go/token"
	"go/types"
)

// Slot is an argument or result location in the caller's frame, written Name+Offset(FP) in Go assembly.
type Slot struct {
	Name         string
	Offset, Size int
}

// Signature is a kernel's Go type, laid out for the stack calling convention of 64-bit targets.
type Signature struct {
	Source          string   // "func(...) ..."
	Params, Results []string // names, in order
	FrameSize       int

	slots        map[string]Slot
	elementSizes map[string]int // element size of each slice, in bytes
}

// ParseSignature computes the frame layout of a function type. It panics if source is not a valid function type.
func ParseSignature(source string) Signature {
	value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, source)
	if err != nil {
		panic(err)
	}
	fn := value.Type.(*types.Signature)
	s := Signature{Source: source, slots: map[string]Slot{}, elementSizes: map[string]int{}}
	for v := range fn.Params().Variables() {
		s.Params = append(s.Params, v.Name())
		s.allocateSlots(v)
	}
	if fn.Results().Len() > 0 {
		s.alignFrame(8)
	}
	for v := range fn.Results().Variables() {
		s.Results = append(s.Results, v.Name())
		s.allocateSlots(v)
	}
	return s
}

// IsSlice reports whether the named argument is a slice.
func (s *Signature) IsSlice(name string) bool { return s.elementSizes[name] != 0 }

func (s *Signature) alignFrame(alignment int) {
	s.FrameSize = (s.FrameSize + alignment - 1) / alignment * alignment
}

// allocateSlots appends v to the frame: one slot for a scalar, three for a slice.
func (s *Signature) allocateSlots(v *types.Var) {
	sizes := types.SizesFor("gc", "amd64")
	addSlot := func(name string, size int) {
		s.alignFrame(size)
		s.slots[name] = Slot{name, s.FrameSize, size}
		s.FrameSize += size
	}
	slice, isSlice := v.Type().(*types.Slice)
	if !isSlice {
		addSlot(v.Name(), int(sizes.Sizeof(v.Type())))
		return
	}
	s.elementSizes[v.Name()] = int(sizes.Sizeof(slice.Elem()))
	for _, word := range []string{"_base", "_len", "_cap"} {
		addSlot(v.Name()+word, 8)
	}
}

func (s *Signature) getSlot(name string) Slot {
	slot, ok := s.slots[name]
	if !ok {
		panic(fmt.Sprintf("signature %s has no parameter or result %s", s.Source, name))
	}
	return slot
}

// Slice loads the address of a slice argument's first element.
func (m *Machine) Slice(name string) Ptr {
	return Ptr{m.Int(name + "_base"), m.program.Signature.elementSizes[name]}
}

// Len loads the length of a slice argument.
func (m *Machine) Len(name string) Int { return m.Int(name + "_len") }

// Int loads an int argument, or a bool as 0 or 1.
func (m *Machine) Int(name string) Int {
	return Int(m.defineReg(IntClass, Instr{Op: OpIntArg, Slot: m.program.Signature.getSlot(name)}))
}

// Scalar loads a float32, int32, uint32 or float64 argument into every lane.
func (m *Machine) Scalar(name string) Vec {
	return Vec(m.defineReg(VecClass, Instr{Op: OpVecArg, Slot: m.program.Signature.getSlot(name)}))
}

// Return stores the first lane of v as the named result. It does not exit the kernel.
func (m *Machine) Return(name string, v Vec) {
	m.appendInstr(Instr{Op: OpVecResult, Src: []Reg{Reg(v)}, Slot: m.program.Signature.getSlot(name)})
}

// ReturnInt stores n as the named int result.
func (m *Machine) ReturnInt(name string, n Int) {
	m.appendInstr(Instr{Op: OpIntResult, Src: []Reg{Reg(n)}, Slot: m.program.Signature.getSlot(name)})
}
