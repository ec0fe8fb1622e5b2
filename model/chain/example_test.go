package chain_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/score"
)

func Example() {
	names := []string{"O", "B-PER", "I-PER"}
	words := strings.Fields("Ada Lovelace wrote notes " + "we met Alan Turing " + "ask Grace Hopper today")
	tags, starts := []int{1, 2, 0, 0, 0, 0, 1, 2, 0, 1, 2, 0}, []int{0, 4, 8, 12}
	model, _, err := chain.Train(context.Background(), chain.Words(words), tags, starts, chain.Options{TagNames: names, Allowed: chain.BIO(names)})
	if err != nil {
		log.Fatal(err)
	}

	words = strings.Fields("we thank Mary Somerville today")
	predicted, err := model.Predict(nil, chain.Words(words))
	if err != nil {
		log.Fatal(err)
	}
	for _, span := range score.AppendSpans(nil, predicted, names) {
		fmt.Println(span.Kind, words[span.From:span.To])
	}
	// Output: PER [Mary Somerville]
}

func extractFeatures(text string) chain.Tokens {
	var tokens [][]string
	for word := range strings.FieldsSeq(text) {
		names := []string{"word=" + word}
		if word != strings.ToLower(word) {
			names = append(names, "capital")
		}
		tokens = append(tokens, names)
	}
	return chain.Named(tokens)
}

func ExampleNamed() {
	names := []string{"O", "B-PER", "I-PER"}
	x := extractFeatures("Ada Lovelace wrote notes " + "we met Alan Turing " + "ask Grace today")
	tags, starts := []int{1, 2, 0, 0, 0, 0, 1, 2, 0, 1, 0}, []int{0, 4, 8, 11}
	model, _, err := chain.Train(context.Background(), x, tags, starts, chain.Options{TagNames: names, Allowed: chain.BIO(names)})
	if err != nil {
		log.Fatal(err)
	}

	predicted, err := model.Predict(nil, extractFeatures("we thank Mary Somerville today"))
	if err != nil {
		log.Fatal(err)
	}
	for _, tag := range predicted {
		fmt.Print(names[tag], " ")
	}
	// Output: O O B-PER I-PER O
}
