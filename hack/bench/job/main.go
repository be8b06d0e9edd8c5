// Command job times whole runs of `quantmark run`. It prints Markdown, and its progress on standard error.
//
//	job [flags] peer      beside the same job in PyTorch
//	job [flags] scale     on ten times the model and ten times the corpus
//	job [flags] streams   signing and verifying, beside plain reading and writing
//	job [flags] features  each kind of job, and the other commands
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/trainer"
)

type bench struct {
	quantmark, python, corpus, cache, scratch string
	models, sizes, variants, peerFlags        []string
	seeds, texts                              int
	paper                                     bool
}

func main() {
	var b bench
	words := func(list *[]string, name, usage string) {
		flag.Func(name, usage, func(value string) error {
			*list = strings.Fields(value)
			return nil
		})
	}
	flag.StringVar(&b.quantmark, "quantmark", "bin/quantmark", "the program to time")
	flag.StringVar(&b.python, "python", "python3", "peer: a Python with torch, transformers and bitsandbytes")
	words(&b.models, "models", "peer: URIs, folders or the names of generated models")
	flag.IntVar(&b.seeds, "seeds", 5, "peer: runs to take the median of")
	flag.StringVar(&b.corpus, "corpus", "", "peer: a folder of text (default: text that the first model writes)")
	flag.StringVar(&b.cache, "cache", ".cache/bench", "peer: where that text is kept")
	flag.BoolVar(&b.paper, "paper", false, "peer: also run the paper's recipe, once for each model")
	words(&b.peerFlags, "peer-flags", "peer: more flags for the tuned peer, to try to make it faster")
	words(&b.sizes, "sizes", "scale: a small and a large generated model; streams: the last; features: any models")
	words(&b.variants, "variants", "features: the kinds of job to time (default all)")
	flag.IntVar(&b.texts, "texts", 10_000, "scale: texts in the small corpus")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, flag.Arg(0))
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, mode string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "bench-job"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch) //nolint:errcheck // scratch
	switch {
	case mode == "peer" && len(b.models) > 0 && b.seeds > 0:
		return b.besidePeer(ctx)
	case mode == "scale" && len(b.sizes) == 2:
		return b.scale(ctx)
	case mode == "streams" && len(b.sizes) > 0:
		return b.streams(ctx, b.sizes[len(b.sizes)-1])
	case mode == "features" && len(b.sizes) > 0:
		return b.features(ctx)
	default:
		return errors.New("give `peer` with -models and at least one seed, or another mode with two -sizes")
	}
}

func (b *bench) ours(ctx context.Context, spec v1alpha1.WatermarkJobSpec) (race.Run, *trainer.Result, error) {
	return race.Ours(ctx, spec, b.quantmark, "run", "--json", "--device=cpu", "-f")
}
