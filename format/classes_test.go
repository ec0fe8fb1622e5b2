package format

import (
	"strconv"
	"strings"
	"testing"
)

func TestCheckClasses(t *testing.T) {
	d := anyFormat.must(t, strings.Repeat("1\n", 200), Options{})
	for classes, isSensible := range map[int]bool{1: false, 2: true, 100: true, 190: false} {
		equal(t, strconv.Itoa(classes), d.CheckClasses(make([]string, classes)) == nil, isSensible)
	}
	equal(t, "one set in two orders", d.CheckClasses([]string{"x,y", "y, x"}) == nil, false)
	equal(t, "names with commas", d.CheckClasses([]string{"Smith, J", "Smith, K"}) == nil, true)
}

func TestClasses(t *testing.T) {
	names, ids := Classes([]string{"b", "10", "+1", "1.0", "2", "01", "1.000000e+01", "B", "1.10", "1.1", "1E1"})
	equal(t, "names", names, []string{"+1", "01", "1.1", "1.10", "2", "10", "1E1", "B", "b"})
	equal(t, "ids", ids, []int{8, 5, 0, 0, 4, 1, 5, 7, 3, 2, 6})

	names, ids = MatchClasses([]string{"-1", "+1"}, []string{"1", "9007199254740993", "9007199254740992", "-1.0"})
	equal(t, "names", names, []string{"-1", "+1", "9007199254740993", "9007199254740992"})
	equal(t, "ids", ids, []int{1, 2, 3, 0})
}

func TestLabelsThatLookAlike(t *testing.T) {
	names, _ := Classes([]string{"a", "A", "caf\u00e9", "cafe\u0301", "Dog", "dog."})
	equal(t, "names", names, []string{"A", "Dog", "a", "caf\u00e9", "dog."})
	one, other, _ := Lookalikes(names)
	equal(t, "lookalikes", one+" "+other, "Dog dog.")
}
