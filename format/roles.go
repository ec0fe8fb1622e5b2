package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hinge/hinge/format/internal/columnar"
)

// none, as Options.LabelColumn or IDColumn, says that there is no such column.
const none = "none"

// roles says what each column of a table is for, whatever the format. Columns count from 0, and -1 is none.
type roles struct {
	features  []int
	isVector  bool // the features are the items of one column
	labels    []int
	id, query int
	numbered  bool // a first column without a header only numbers the rows

	columns []columnar.Column
	named   bool
	open    []int // the columns that have no part yet
}

// assignRoles goes by the options, then by the training file's names, then by usual names, and last by content.
func assignRoles(columns []columnar.Column, named bool, o Options) (*roles, error) {
	t := &roles{columns: columns, named: named, id: -1, query: -1}
	for j := range columns {
		t.open = append(t.open, j)
	}
	for _, step := range []func(Options) error{t.takeGiven, t.takeTrained, t.takeVector, t.takeRowNumbers, t.takeRowNames, t.takeLabel, t.takeRest} {
		if err := step(o); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// where returns the open columns that pass a test.
func (t *roles) where(test func(j int) bool) []int { return filter(t.open, test) }

func filter(columns []int, test func(j int) bool) (passed []int) {
	for _, j := range columns {
		if test(j) {
			passed = append(passed, j)
		}
	}
	return passed
}

func (t *roles) take(columns ...int) []int {
	taken := make([]bool, len(t.columns))
	for _, j := range columns {
		taken[j] = true
	}
	t.open = t.where(func(j int) bool { return !taken[j] })
	return columns
}

func (t *roles) takeGiven(o Options) error {
	for _, wanted := range o.IgnoreColumns {
		columns, err := t.findAll(wanted)
		if err != nil {
			return err
		}
		t.take(columns...)
	}
	var errLabel, errID, errVector error
	if o.LabelColumn != "" && o.LabelColumn != none {
		if t.labels, errLabel = t.findAll(o.LabelColumn); len(t.labels) > 1 && !o.MultiLabel {
			errLabel = errors.New(`only "hinge train multilabel" and its models take several columns of labels`)
		}
		t.take(t.labels...)
	}
	if o.IDColumn != "" && o.IDColumn != none {
		if t.id, errID = t.find(o.IDColumn); errID == nil {
			t.take(t.id)
		}
	}
	if o.VectorColumn != "" {
		var j int
		if j, errVector = t.find(o.VectorColumn); errVector == nil {
			t.features, t.isVector = t.take(j), true
		}
	}
	if queries := t.where(t.isNamed("qid")); len(queries) > 0 {
		t.query = t.take(queries[0])[0]
	}
	return cmp.Or(errLabel, errID, errVector)
}

// takeTrained takes the columns that have the training file's names.
func (t *roles) takeTrained(o Options) error {
	s := o.Schema
	if s == nil || !t.named {
		return nil
	}
	if columns := t.findNames(s.LabelName); columns != nil && (len(columns) == 1 || o.MultiLabel) && o.LabelColumn == "" {
		t.labels = t.take(columns...)
	}
	if j := t.findName(s.IDName); o.IDColumn == "" && slices.Contains(t.open, j) {
		t.id = t.take(j)[0]
	}
	if j := t.findName(s.VectorName); t.features == nil && slices.Contains(t.open, j) && t.columns[j].Kind == columnar.Vector {
		t.features, t.isVector = t.take(j), true
	}
	if t.features != nil || len(s.Features) != s.Cols {
		return nil
	}
	places := map[string][]int{} // a name may repeat
	for _, j := range t.open {
		key := strings.ToLower(t.columns[j].Name)
		places[key] = append(places[key], j)
	}
	var features []int
	for _, name := range s.Features {
		key := strings.ToLower(name)
		switch {
		case len(places[key]) > 0:
			features, places[key] = append(features, places[key][0]), places[key][1:]
		case slices.ContainsFunc(t.open, t.holds(columnar.Vector)):
			return nil
		default:
			return fmt.Errorf("its header lacks the expected column %s", excerpt(name))
		}
	}
	t.features = t.take(features...)
	return nil
}

// takeVector makes a column of vectors the features. Other numbers then only describe the rows.
func (t *roles) takeVector(Options) error {
	vectors := t.where(func(j int) bool {
		return t.columns[j].Kind == columnar.Vector && !isLabelName(t.columns[j].Name) && !t.isNamed("y")(j)
	})
	if t.features != nil || len(vectors) == 0 {
		return nil
	}
	likely := filter(vectors, func(j int) bool { return isVectorName(t.columns[j].Name) })
	numbers := t.where(func(j int) bool { return t.columns[j].Kind == columnar.Number && !t.holdsWhole(j) })
	switch {
	case len(likely) > 0:
		vectors = likely
	case t.named && len(numbers) > 1:
		vectors = append(vectors[:1], numbers[0])
	}
	if len(vectors) > 1 {
		return fmt.Errorf("the features may be in %s or in %s: name the vectors with --vector-column, or use --ignore-column",
			t.describe(vectors[0]), t.describe(vectors[1]))
	}
	t.features, t.isVector = t.take(vectors[0]), true
	return nil
}

// takeRowNumbers takes a first column that numbers the rows, if it has no header or one such as "No.".
// Labels are often sorted, so a model would learn them from it.
func (t *roles) takeRowNumbers(o Options) error {
	const fewestColumns = 3
	if t.features != nil || o.IDColumn != "" || len(t.open) == 1 || !slices.Contains(t.open, 0) || t.columns[0].Kind != columnar.Number {
		return nil
	}
	var isTaken bool
	if s := o.Schema; s != nil { // a later file may hold any part of the rows
		others := len(t.where(t.holds(columnar.Number))) - 1
		isTaken = s.Numbered && !t.named && others >= s.Cols && t.holdsWhole(0) && !repeats(t.cells(0))
	} else {
		isTaken = (t.named && isNumberName(t.columns[0].Name) || !t.named && len(t.columns) >= fewestColumns) &&
			numbersRows(t.cells(0)) && (t.named || len(t.where(t.holdsWhole)) < len(t.open)) // and so is no grid of points
	}
	if isTaken {
		t.take(0)
		t.numbered = !t.named
	}
	return nil
}

// takeRowNames takes the columns that pandas and R add to number the rows, and those that are named as ids.
func (t *roles) takeRowNames(o Options) error {
	if !t.named || len(t.columns) == 1 {
		return nil
	}
	counters := t.take(t.where(func(j int) bool {
		name := t.columns[j].Name
		return name == "" && (j == 0 || t.isEmpty(j)) || isCounterName(name) && o.IDColumn != none ||
			name == "X" && j == 1 && t.columns[0].Name == "" && slices.Equal(t.cells(0), t.cells(1))
	})...)
	if o.IDColumn != "" {
		return nil
	}
	ids := t.take(t.where(func(j int) bool {
		name := t.columns[j].Name
		mayBeID := endsInID(name) || isKeyName(name) && (t.holdsWhole(j) || t.columns[j].Kind == columnar.Text)
		return isOneOf(name, "id", "ids", "_id", "uuid") || mayBeID && !repeats(t.cells(j))
	})...)
	ids = append(ids, filter(counters, func(j int) bool { return t.columns[j].Kind == columnar.Text && !t.isEmpty(j) })...)
	if len(ids) > 0 && t.id < 0 {
		t.id = ids[0]
	}
	return nil
}

// takeRest finds ids that have no such name, and makes features of what remains.
func (t *roles) takeRest(o Options) error {
	if t.id < 0 && o.IDColumn == "" {
		isAlone := t.labels == nil && len(t.where(t.holds(columnar.Text))) == 1
		at := slices.IndexFunc(t.open, func(j int) bool { return t.columns[j].Kind == columnar.Text && isItemName(t.columns[j].Name) })
		if at < 0 {
			at = slices.IndexFunc(t.open, func(j int) bool {
				isText := t.columns[j].Kind == columnar.Text
				return (t.isVector && (isText || !t.named && t.holdsWhole(j)) || isAlone && isText) && !repeats(t.cells(j))
			})
		}
		if at >= 0 {
			t.id = t.take(t.open[at])[0]
		}
	}
	if t.features != nil {
		return nil
	}
	for _, j := range t.open {
		switch column := t.columns[j]; {
		case column.Kind != columnar.Number && !t.isEmpty(j):
			return fmt.Errorf("%s holds %s, which is not a number: leave it out with --ignore-column, or give it to --id-column",
				t.describe(j), excerpt(cmp.Or(t.cells(j)...)))
		case endsInID(column.Name) && o.IDColumn == "" && len(t.columns) > 1:
			return fmt.Errorf("%s may hold ids or a feature: leave it out with --ignore-column, or keep it with --id-column none", t.describe(j))
		}
	}
	if t.features = t.take(t.open...); len(t.features) == 0 {
		return errors.New("it has no column of features")
	}
	return nil
}
