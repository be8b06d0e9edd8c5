package verify

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/quant/lanes"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/suspect"
)

// Statistic names the reference that a suspect's weights are measured from.
type Statistic string

// The statistics, strongest first.
const (
	// Difference measures from the original.
	Difference Statistic = "difference"
	// Residual measures from the suspect's own int8 values. It sees only a pattern that stays inside the intervals.
	Residual Statistic = "residual"
	// Raw measures from zero, so the weights themselves are its noise.
	Raw Statistic = "raw"
)

// stripSize is the number of weights that are worked on at a time, and share their scales.
const stripSize = 1 << 17

// Claim is a pattern to look for.
type Claim struct {
	Key       signature.Key
	Recipient string
}

// Scores is what a scan found with one statistic.
type Scores struct {
	// Tally has a score for each claim.
	signature.Tally
	prospect prospect
	// Of the finite weights, so many lie in strips that resemble the original.
	finite, resembling int
}

func (s *Scores) merge(other *Scores) {
	s.Merge(&other.Tally)
	s.count(other.prospect, other.finite, other.resembling)
}

func (s *Scores) count(p prospect, finite, resembling int) {
	s.prospect = prospect{s.prospect.sum + p.sum, s.prospect.squares + p.squares}
	s.finite, s.resembling = s.finite+finite, s.resembling+resembling
}

// reach is about what an intact signature would score amid the noise that was found.
func (s *Scores) reach() float64 {
	if s.prospect.sum == 0 {
		return 0
	}
	return s.prospect.sum / math.Sqrt(s.Squares+s.prospect.squares)
}

// Scan reads each layer once, and scores all claims with each statistic. Difference needs pairs with an original.
func Scan(ctx context.Context, pairs []Pair, statistics []Statistic, claims []Claim) (map[Statistic]*Scores, error) {
	byLayer := make([][]Scores, len(pairs))
	scanners := sync.Pool{New: func() any { return &scanner{tallies: make([]signature.Tally, len(statistics))} }}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, pair := range pairs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			s, _ := scanners.Get().(*scanner)
			defer scanners.Put(s)
			byLayer[i] = s.layer(pair, statistics, claims)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// Merging in order gives the same sums on every run.
	totals := map[Statistic]*Scores{}
	for i, statistic := range statistics {
		totals[statistic] = &Scores{}
		for _, scores := range byLayer {
			totals[statistic].merge(&scores[i])
		}
	}
	return totals, nil
}

// scanner holds the buffers that serve one layer after another.
type scanner struct {
	suspect, reference, votes []float32
	tallies                   []signature.Tally
}

func (s *scanner) layer(pair Pair, statistics []Statistic, claims []Claim) []Scores {
	l := pair.suspect
	defer l.Release()
	if slices.Contains(statistics, Difference) {
		defer pair.original.Release()
	}
	patterns := make([]signature.Pattern, len(claims))
	for i, claim := range claims {
		patterns[i] = claim.Key.Pattern(claim.Recipient, signature.Tensor(l.Block, string(l.Role)))
	}
	scores := make([]Scores, len(statistics))
	for from, rows := 0, max(1, stripSize/l.Cols); from < l.Rows; from += rows {
		rows = min(rows, l.Rows-from)
		part, finite := s.read(l, from, rows)
		for i, statistic := range statistics {
			factor, resembling := float32(1), 0
			switch statistic {
			case Difference:
				pair.original.Read(from, from+rows, part.reference.Data)
				zeroNonFinite(part.reference.Data)
				var resembles bool
				if factor, resembles = part.fit(); resembles {
					resembling = finite
				}
			case Residual:
				quant.RoundTrip(quant.BnbInt8(), part.suspect, quant.Float32, part.reference.Data)
			case Raw:
				clear(part.reference.Data)
			}
			scores[i].count(part.vote(factor, s.votes), finite, resembling)
			s.tallies[i].Add(patterns, from*l.Cols, s.votes)
		}
	}
	for i := range scores {
		scores[i].Merge(&s.tallies[i])
		s.tallies[i].Sums, s.tallies[i].Squares = nil, 0
	}
	return scores
}

// read gives a strip whose reference is yet to be filled, and the number of its weights that were finite.
func (s *scanner) read(l suspect.Layer, from, rows int) (part strip, finite int) {
	size := rows * l.Cols
	for _, buffer := range []*[]float32{&s.suspect, &s.reference, &s.votes} {
		*buffer = slices.Grow((*buffer)[:0], size+lanes.Most)[:size]
	}
	l.Read(from, from+rows, s.suspect)
	finite = size - zeroNonFinite(s.suspect)
	part.suspect = quant.Matrix{Rows: rows, Cols: l.Cols, Data: s.suspect}
	part.reference = quant.Matrix{Rows: rows, Cols: l.Cols, Data: s.reference}
	part.steps = quant.Steps(part.suspect)
	return part, finite
}
