package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/klauspost/cpuid/v2"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/kernels"
)

type infoCommand struct {
	Path string `arg:"" optional:"" name:"model" help:"A model or a saved index to describe."`
	Top  int    `placeholder:"N" help:"The number of highest-weight features to list for each label (default: up to 10, and fewer for many labels)."`
}

func (c *infoCommand) Run(a *app) error {
	if c.Top < 0 || c.Top > maxTop {
		return fmt.Errorf("--top takes an integer from 1 to %d, got %d", maxTop, c.Top)
	}
	if c.Path == "" {
		return a.printReport(describeMachine(a.workers))
	}
	if g, isIndex, err := openGallery(c.Path); err != nil {
		return err
	} else if isIndex {
		return a.printReport(g.buildReport())
	}
	described, err := describeModel(c.Path, c.Top)
	if err != nil {
		return err
	}
	return a.printReport(described)
}

func describeMachine(workers int) report {
	var supportedISAs []string
	for _, candidateISA := range isa.All {
		if candidateISA.Supported() {
			supportedISAs = append(supportedISAs, candidateISA.String())
		}
	}
	version := "unknown"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		version = build.Main.Version
	}
	return report{
		{"tier", kernels.ISA()}, {"reason", isa.Reason}, {"supported", supportedISAs},
		{"lanes", asm.Lanes()}, {"tile_rows", asm.StripRows()}, {"tile_cols", asm.PanelWidth()},
		{"block_rows", pairwise.BandRows}, {"block_cols", pairwise.MaxBlockCols}, {"max_tile_depth", pairwise.MaxTileDepth},
		{"processor", cpuid.CPU.BrandName}, {"workers", workers},
		{"version", version}, {"go", runtime.Version()}, {"platform", runtime.GOOS + "/" + runtime.GOARCH},
	}
}
