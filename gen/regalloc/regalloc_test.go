package regalloc

import (
	"testing"

	"github.com/hinge/hinge/gen/vm"
)

var (
	a = vm.Reg{Class: vm.VecClass, ID: 1}
	b = vm.Reg{Class: vm.VecClass, ID: 2}
	c = vm.Reg{Class: vm.VecClass, ID: 3}
)

func newUseNode(regs ...vm.Reg) Node { return Node{Uses: regs} }

func TestMinimumRegisterCount(t *testing.T) {
	for _, test := range []struct {
		name         string
		code         []Node
		minRegisters int
	}{
		{"a result may reuse its source register", []Node{{Def: a}, {Def: b, Uses: []vm.Reg{a}}, newUseNode(b)}, 1},
		{"an unused result still needs a register", []Node{{Def: a}, {Def: b}, newUseNode(a)}, 2},
		{"a value is live across a loop's back edge", []Node{{Def: a}, {Label: "loop"}, newUseNode(a), {Def: b}, newUseNode(b), {Target: "loop"}}, 2},
		{"a value is live across an outer loop's back edge", []Node{
			{Def: a}, {Label: "outer"}, newUseNode(a),
			{Def: b}, {Label: "inner"}, newUseNode(b), {Def: c}, {Target: "inner"},
			{Target: "outer"},
		}, 3},
		{"values in different branches do not interfere", []Node{
			{Def: a}, {Target: "else"}, {Def: b}, newUseNode(b), {Target: "end", Unconditional: true},
			{Label: "else"}, newUseNode(a), {Label: "end"},
		}, 1},
	} {
		if _, err := Allocate(test.code, map[vm.Class]int{vm.VecClass: test.minRegisters}); err != nil {
			t.Errorf("%s: %v", test.name, err)
		}
		if _, err := Allocate(test.code, map[vm.Class]int{vm.VecClass: test.minRegisters - 1}); err == nil {
			t.Errorf("%s: fits in %d registers, expected a minimum of %d", test.name, test.minRegisters-1, test.minRegisters)
		}
	}
}

func TestPreferredRegisterIsReused(t *testing.T) {
	code := []Node{{Def: a}, {Def: b}, {Def: c, Uses: []vm.Reg{a, b}, Prefer: []vm.Reg{b}}}
	assigned, err := Allocate(code, map[vm.Class]int{vm.VecClass: 2})
	if err != nil || assigned[c] != assigned[b] {
		t.Errorf("got %v, %v; expected b and c in the same register", assigned, err)
	}
}

func TestPartiallyDefinedRegisterIsRejected(t *testing.T) {
	code := []Node{{Target: "end"}, {Def: a}, {Label: "end"}, newUseNode(a)}
	if _, err := Allocate(code, map[vm.Class]int{vm.VecClass: 2}); err == nil {
		t.Error("Allocate accepted a register that is defined on only one branch")
	}
}
