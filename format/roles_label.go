package format

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hinge/hinge/format/internal/columnar"
)

// takeLabel takes the column of labels if one has the strongest claim, and refuses to choose among equals.
func (t *roles) takeLabel(o Options) error {
	if t.labels != nil {
		return nil
	}
	candidates := t.labelCandidates(o)
	isOptional := !o.Labelled && t.features != nil
	switch {
	case len(candidates) > 1 && !isOptional:
		return fmt.Errorf("the labels may be in %s or in %s: say which with --label-column", t.describe(candidates[0]), t.describe(candidates[1]))
	case len(candidates) == 0 && o.Labelled:
		return errors.New("cannot tell which column holds the labels: name it with --label-column, or give a file of labels after it")
	case len(candidates) != 1:
		return nil
	}
	j := candidates[0]
	if !o.Labelled && !isOptional && o.Schema == nil && t.columns[j].Kind == columnar.Number && !t.isNamed("label", "labels")(j) {
		return fmt.Errorf("%s may hold labels or a feature: give --ignore-column %s to leave it out, or --label-column none to keep it",
			t.describe(j), t.columns[j].Name)
	}
	t.labels = t.take(j)
	return nil
}

func (t *roles) labelCandidates(o Options) []int {
	if o.LabelColumn == none || len(t.open) == 0 {
		return nil
	}
	named := t.where(func(j int) bool { return isLabelName(t.columns[j].Name) })
	if s := o.Schema; s != nil && t.features == nil && len(named) == 0 {
		if len(t.open) == s.Cols && !o.Labelled {
			return nil
		}
		if len(t.open) == s.Cols+1 && s.LabelColumn >= 1 && s.LabelColumn <= len(t.open) {
			return []int{t.open[s.LabelColumn-1]}
		}
	}
	if slices.ContainsFunc(named, t.isNamed("label", "labels")) || !o.Labelled && t.features != nil {
		return named
	}
	if o.Labelled && !slices.ContainsFunc(t.open, t.isNamed("x")) { // beside which y is a coordinate
		named = append(named, t.where(t.isClassesY)...)
	}
	if len(named) > 0 && (t.features != nil || slices.ContainsFunc(named, t.holds(columnar.Text))) {
		return named
	}
	words := t.where(func(j int) bool {
		return t.columns[j].Kind == columnar.Text && !isItemName(t.columns[j].Name) && (!o.Labelled || !t.holdsTimes(j))
	})
	repeating := filter(words, func(j int) bool { return repeats(t.cells(j)) })
	switch {
	case len(named) > 0 || !o.Labelled:
		return append(named, repeating...)
	case len(repeating) > 0:
		return append(t.finalFlag(), repeating...)
	}
	return t.lastResorts(words)
}

func (t *roles) isClassesY(j int) bool {
	return t.isNamed("y")(j) && (t.isVector || t.columns[j].Kind == columnar.Text || t.holdsClasses(j))
}

// finalFlag returns a named last column of two values that follows others, as in "sex,age,survived".
func (t *roles) finalFlag() []int {
	if last := len(t.open) - 1; t.named && last > 0 && t.isFlag(t.open[last]) && !t.isFlag(t.open[last-1]) {
		return []int{t.open[last]}
	}
	return nil
}

// lastResorts returns the candidates of a table whose words, if it has any, all differ.
// Numbers that are labels come first or last, unless the features are known.
func (t *roles) lastResorts(words []int) []int {
	const manyRows = 16 // among which some label would be expected to repeat
	ends := t.where(func(j int) bool {
		return (t.features != nil || j == t.open[0] || j == t.open[len(t.open)-1]) && t.holdsClasses(j)
	})
	switch y := filter(ends, t.isClassesY); {
	case len(words) == 0 && len(y) > 0:
		return y
	case len(ends) > 0 && (len(words) == 0 || len(t.cells(ends[0])) >= manyRows):
		return append(words, ends...)
	case t.features != nil && len(words) == 0:
		return t.open
	}
	return t.where(t.holds(columnar.Text))
}
