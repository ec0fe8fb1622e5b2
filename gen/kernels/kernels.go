// Package kernels describes every micro-kernel once, in terms of package vm. Each group has a file that registers it.
//
// A kernel does not validate its arguments and cannot be preempted: its caller checks shapes, and splits work into
// calls of some tens of microseconds.
package kernels

import "github.com/hinge/hinge/gen/vm"

// cacheLineFloats is the number of float32 values in a cache line.
const cacheLineFloats = 16

var groups []vm.Group

func registerGroup(g vm.Group) { groups = append(groups, g) }

// Groups returns all registered kernel groups.
func Groups() []vm.Group { return groups }
