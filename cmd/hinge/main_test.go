package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/hinge/hinge/kernels"
)

func TestHelpCoversEveryCommand(t *testing.T) {
	s := newShell(t)
	overview := s.mustRun("")
	for prefix, commands := range map[string]reflect.Type{"": reflect.TypeFor[commands](), "train ": reflect.TypeFor[trainCommand]()} {
		for command := range commands.Fields() {
			name := prefix + strings.ToLower(command.Name)
			if !strings.Contains(overview, name) || !strings.Contains(s.mustRun("help "+name), "Usage: hinge "+name) {
				t.Errorf("no help for %s", name)
			}
		}
	}
	s.assertFails("trian", `did you mean "train"`)
	s.assertEqual(s.mustRun("--version"), s.mustRun("info"))
	s.assertEqual(s.mustRun("--json info"), s.mustRun("info --json"))
}

func TestDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("trains two models")
	}
	s := newShell(t)
	r := s.runJSON("demo")
	s.assertEqual(r["tier"], kernels.ISA())
	s.assertInRange(r, "recall_at_1_before", 0, 0.5)
	s.assertInRange(r, "recall_at_1_after", 0.9, 1)
	s.assertInRange(r, "loss_after", 0, r["loss_before"].(float64)/2)
	planted, _ := r["motif_planted"].(string)
	s.assertEqual(len(planted), 12)
	s.assertEqual(r["motif_found"], planted)
	s.assertInRange(r, "motif_accuracy", 0.9, 1)
}

func TestDemoDataDoesNotOverwriteOtherFiles(t *testing.T) {
	s := newShell(t)
	s.mustRun("demo --write data")
	s.mustRun("demo --write data")
	s.assertFails("demo --write data --seed 2", "already exists with different content")
}
