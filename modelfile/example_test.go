package modelfile_test

import (
	"fmt"
	"log"

	"github.com/hinge/hinge/modelfile"
)

func Example() {
	out := modelfile.New("threshold")
	out.PutFloats("cuts", []float32{0.5})
	out.PutStrings("labels", []string{"low", "high"})
	data, err := out.Bytes() // or out.Save(path)
	if err != nil {
		log.Fatal(err)
	}

	in, err := modelfile.Parse(data) // or modelfile.Load(path)
	if err != nil {
		log.Fatal(err)
	}
	in.Expect("threshold")
	cuts, labels := in.Floats("cuts"), in.Strings("labels")
	in.Require(len(labels) == len(cuts)+1, "%d labels for %d cuts", len(labels), len(cuts))
	fmt.Println(cuts, labels, in.Err())
	// Output: [0.5] [low high] <nil>
}
