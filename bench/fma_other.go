//go:build !amd64 && !arm64

package main

import "github.com/hinge/hinge/internal/isa"

func getFMALoop(isa.ISA) (loop func(iterations int), flops float64) { return nil, 0 }
