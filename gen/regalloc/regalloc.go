// Package regalloc maps virtual registers to physical ones by greedy colouring of the interference graph. It never spills.
package regalloc

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

// Node is the allocator's view of a machine instruction. It reads all of Uses before it writes Def.
type Node struct {
	Def  vm.Reg
	Uses []vm.Reg
	// Prefer lists coalescing hints: assigning Def the same physical register as one of them saves a move.
	Prefer        []vm.Reg
	Label         string // the label that this node defines
	Target        string // the label to which this node may jump
	Unconditional bool   // the jump never falls through
}

type regSet map[vm.Reg]bool

// Allocate assigns each virtual register a physical register index below the limit for its class.
func Allocate(code []Node, limits map[vm.Class]int) (map[vm.Reg]int, error) {
	liveAfter, liveOnEntry := computeLiveness(code)
	if len(liveOnEntry) > 0 {
		return nil, fmt.Errorf("%d registers are read before they are written", len(liveOnEntry))
	}
	conflicts := buildInterferenceGraph(code, liveAfter)
	assigned := map[vm.Reg]int{}
	for _, node := range code {
		if _, done := assigned[node.Def]; done || node.Def == (vm.Reg{}) {
			continue
		}
		number := chooseRegister(node, conflicts[node.Def], assigned)
		if limit := limits[node.Def.Class]; number >= limit {
			return nil, fmt.Errorf("more than %d registers of class %d are live at once", limit, node.Def.Class)
		}
		assigned[node.Def] = number
	}
	return assigned, nil
}

// chooseRegister returns a free preferred register if there is one, and otherwise the lowest free index.
func chooseRegister(node Node, conflicts regSet, assigned map[vm.Reg]int) int {
	used := map[int]bool{}
	for other := range conflicts {
		if number, ok := assigned[other]; ok {
			used[number] = true
		}
	}
	for _, other := range node.Prefer {
		if number, ok := assigned[other]; ok && other.Class == node.Def.Class && !used[number] {
			return number
		}
	}
	number := 0
	for used[number] {
		number++
	}
	return number
}

func buildInterferenceGraph(code []Node, liveAfter []regSet) map[vm.Reg]regSet {
	conflicts := map[vm.Reg]regSet{}
	addEdge := func(a, b vm.Reg) {
		if conflicts[a] == nil {
			conflicts[a] = regSet{}
		}
		conflicts[a][b] = true
	}
	for i, node := range code {
		for other := range liveAfter[i] {
			if other != node.Def && other.Class == node.Def.Class {
				addEdge(node.Def, other)
				addEdge(other, node.Def)
			}
		}
	}
	return conflicts
}

// computeLiveness returns the registers that are live after each node, and those live on entry.
func computeLiveness(code []Node) (liveAfter []regSet, live regSet) {
	liveAfter = make([]regSet, len(code))
	liveAtLabel := map[string]regSet{}
	for changed := true; changed; {
		changed, live = false, regSet{}
		for i, node := range slices.Backward(code) {
			if node.Unconditional {
				clear(live)
			}
			maps.Copy(live, liveAtLabel[node.Target])
			liveAfter[i] = maps.Clone(live)
			delete(live, node.Def)
			for _, r := range node.Uses {
				live[r] = true
			}
			if node.Label != "" && len(live) != len(liveAtLabel[node.Label]) {
				liveAtLabel[node.Label], changed = maps.Clone(live), true
			}
		}
	}
	return liveAfter, live
}
