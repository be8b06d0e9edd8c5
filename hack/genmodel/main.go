// Command genmodel writes a model with generated weights.
package main

import (
	"context"
	"flag"
	"log"
	"strings"

	"quantmark.io/quantmark/test/synthetic"
)

func main() {
	size := flag.String("size", "tiny", "one of "+strings.Join(synthetic.Names(), ", "))
	out := flag.String("out", "model", "the folder to write")
	flag.Parse()
	if err := synthetic.Write(context.Background(), *out, *size); err != nil {
		log.Fatal(err)
	}
}
