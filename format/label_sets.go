package format

import (
	"slices"
	"strconv"
	"strings"
)

// splitLabels turns Labels into LabelSets. Each is a list such as "1,3", "a|b" or "['a', 'b']", unless all are rows
// of 0 and 1 of one length, which mark labels by their place. Equal lists share one slice.
func (d *Data) splitLabels() {
	if d.Labels == nil {
		return
	}
	sets := map[string][]string{}
	isMarked, width := true, len(listItems(d.Labels[0]))
	for _, list := range d.Labels {
		if _, seen := sets[list]; !seen {
			items := listItems(list)
			sets[list] = items
			isMarked = isMarked && len(items) == width && areMarks(items)
		}
	}
	isMarked = isMarked && width > 1 && (d.labelNames == nil || len(d.labelNames) == width) && d.Format != formatSVMLight
	for list, items := range sets {
		if isMarked {
			items = d.marked(items)
		}
		distinct, _ := MatchClasses(nil, slices.DeleteFunc(items, func(item string) bool { return item == "" }))
		sets[list] = slices.Clip(distinct)
	}
	d.LabelSets = make([][]string, len(d.Labels))
	for i, list := range d.Labels {
		d.LabelSets[i] = sets[list]
	}
	if d.Labels = nil; isMarked {
		d.Marked = d.marked(slices.Repeat([]string{"1"}, width))
		d.notef("%d labels marked by 0 and 1", width)
	}
}

// listItems splits at commas, semicolons and bars, and between whole numbers also at blanks.
func listItems(list string) []string {
	list = strings.Trim(list, "[]{}()")
	if words := strings.Fields(list); areWhole(words) {
		return words
	}
	items := strings.Split(listSeparators.Replace(list), ",")
	for k, item := range items {
		items[k] = strings.Trim(item, " \t\n'\"")
	}
	return items
}

var listSeparators = strings.NewReplacer(";", ",", "|", ",", "\t", ",", "' '", ",")

func areMarks(items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !isOneOf(classKey(item), "", "0", "false", "1", "true") })
}

func (d *Data) marked(marks []string) (labels []string) {
	for k, mark := range marks {
		switch {
		case !isOneOf(classKey(mark), "1", "true"):
		case d.labelNames != nil:
			labels = append(labels, d.labelNames[k])
		default:
			labels = append(labels, strconv.Itoa(k))
		}
	}
	return labels
}
