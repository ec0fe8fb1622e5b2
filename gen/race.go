package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"strings"

	"github.com/hinge/hinge/gen/vm"
)

// generateRaceAnnotations returns the statements that report k.Reads and k.Writes to the race detector.
// It panics if a slice parameter appears in neither.
func generateRaceAnnotations(k vm.Kernel, signature vm.Signature) (statements []string) {
	covered := map[string]bool{}
	for _, access := range []struct{ kind, list string }{{"readAccess", k.Reads}, {"writeAccess", k.Writes}} {
		list, err := parser.ParseExpr("list(" + access.list + ")")
		if err != nil {
			panic(fmt.Sprintf("%s: %v", k.Name, err))
		}
		for _, extent := range list.(*ast.CallExpr).Args {
			text := types.ExprString(extent)
			if _, isShapeCall := extent.(*ast.CallExpr); !isShapeCall {
				text = "slice(" + text + ")"
			}
			_, arguments, _ := strings.Cut(text, "(")
			covered[arguments[:strings.IndexAny(arguments, ",[)")]] = true
			statements = append(statements, access.kind+".record"+strings.ToUpper(text[:1])+text[1:])
		}
	}
	for _, name := range signature.Params {
		if signature.IsSlice(name) && !covered[name] {
			panic(fmt.Sprintf("%s: neither Reads nor Writes lists %s", k.Name, name))
		}
	}
	return statements
}
