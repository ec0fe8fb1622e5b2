// Command gen writes package asm and the dispatch wrappers in internal/tile. Run it as: go generate ./asm
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/hinge/hinge/gen/kernels"
	"github.com/hinge/hinge/gen/neon"
	"github.com/hinge/hinge/gen/vm"
	"github.com/hinge/hinge/gen/x86"
)

// backEnd serves one GOARCH.
type backEnd struct {
	arch     string
	targets  []vm.Target
	assemble func(vm.Target, []vm.Kernel) ([]byte, error)
}

var backEnds = []backEnd{
	{"amd64", []vm.Target{x86.AVX512, x86.AVX2}, x86.Assemble},
	{"arm64", []vm.Target{neon.NEON}, neon.Assemble},
}

func main() {
	files, err := generate(kernels.Groups())
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(filepath.Join("..", path), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the contents of every output file, by its path from the root of the repository.
func generate(groups []vm.Group) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, g := range groups {
		portable := "purego || !("
		for i, b := range backEnds {
			for _, t := range b.targets {
				assembly, err := b.assemble(t, g.Kernels)
				if err != nil {
					return nil, err
				}
				files[fmt.Sprintf("asm/%s_%s_%s.s", g.Name, strings.ToLower(t.Name), b.arch)] = assembly
			}
			files[fmt.Sprintf("asm/%s_%s.go", g.Name, b.arch)] = stubs(g, b.targets)
			files[fmt.Sprintf("internal/tile/dispatch_%s_%s.go", g.Name, b.arch)] = dispatch(g, "!purego", b.targets)
			if i > 0 {
				portable += " || "
			}
			portable += b.arch
		}
		files[fmt.Sprintf("internal/tile/dispatch_%s_other.go", g.Name)] = dispatch(g, portable+")", nil)
	}
	return files, nil
}
