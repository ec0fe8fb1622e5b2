package motif_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge/model/motif"
)

func Example() {
	bound := bytes.Fields([]byte("CTAGGTCACGTGACTTA ttcgGTCACGTGACaag AGTCACGTGACCCGATA CCATAGCGTCACGTGAC"))
	unbound := bytes.Fields([]byte("CTAGCATTGGACCTTAG AATCGGCTAACGTTCAG GGCTTAACCGATTGACA TTGACCAGTAGGCATCC"))
	model, _, err := motif.Train(context.Background(), bound, unbound, motif.Options{Width: 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Profile().Consensus())

	prediction := model.Predict([]byte("NNATCGTCACGTGACGG"))
	fmt.Println(prediction.Positive, prediction.Site.Start)
	// Output:
	// GTCACGTGAC
	// true 5
}
