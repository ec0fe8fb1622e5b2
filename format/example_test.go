package format_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/hinge/hinge/format"
)

func ExampleRead() {
	in, err := format.NewInput("animals.csv", strings.NewReader("legs;weight;label\n4;3,5;cat\n2;0,4;crow\n"))
	if err != nil {
		log.Fatal(err)
	}
	data, err := format.Read(in, format.Options{Labelled: true}) // or format.Load(path, ...)
	if err != nil {
		log.Fatal(err)
	}
	classes, labels := format.Classes(data.Labels)
	fmt.Println(data.Schema.Features, data.Dense.Row(1), classes[labels[1]])
	// Output: [legs weight] [2 0.4] crow
}
