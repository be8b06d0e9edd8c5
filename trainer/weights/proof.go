package weights

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"quantmark.io/quantmark/quant"
)

// Proof is what ProveIdentity found.
type Proof struct {
	// Differences holds, by preserved quantizer, the codes and scales that differ under any load precision.
	Differences map[string]int
	// ChangedTensors lists, sorted, the tensors that only one model has, and those apart from the linears that differ
	// in shape or value.
	ChangedTensors []string
	// OriginalInt8 and MarkedInt8 are each model's Int8Digest.
	OriginalInt8, MarkedInt8 string
}

// Err is nil if every preserved quantizer makes the same model of both, and otherwise says what differs.
func (p Proof) Err() error {
	var err error
	for _, name := range slices.Sorted(maps.Keys(p.Differences)) {
		if count := p.Differences[name]; count > 0 {
			err = errors.Join(err, fmt.Errorf("%d codes and scales of %s differ from the original's", count, name))
		}
	}
	if count := len(p.ChangedTensors); count > 0 {
		err = errors.Join(err, fmt.Errorf("%d unquantized tensors differ, among them %s", count, p.ChangedTensors[0]))
	}
	if err == nil && p.OriginalInt8 != p.MarkedInt8 {
		err = errors.New("the int8 digest differs from the original's")
	}
	return err
}

// ProveIdentity compares two saved full-precision models as the preserved quantizers see them, in one pass over
// both. A difference is a finding, not an error: see Proof.Err.
func ProveIdentity(ctx context.Context, original, marked *Folder, linears []Linear, preserve []quant.Quantizer,
) (Proof, error) {
	others, err := otherTensors(original, marked, linears)
	if err != nil {
		return Proof{}, err
	}
	proof, lock := Proof{Differences: map[string]int{}}, new(sync.Mutex)
	before, after := newInt8Digest(original, linears), newInt8Digest(marked, linears)

	compareOther := func(s *scratch, name string) {
		if !sameValues(original.tensors[name], marked.tensors[name], s) {
			lock.Lock()
			defer lock.Unlock()
			proof.ChangedTensors = append(proof.ChangedTensors, name)
		}
	}
	compareLinear := func(s *scratch, i int) {
		l, counts := linears[i], map[string]int{}
		defer original.tensors[l.Name].Release()
		defer marked.tensors[l.Name].Release()
		for from, to := range original.strips(l) {
			a, b := original.strip(l, from, to, &s.values), marked.strip(l, from, to, &s.other)
			before.quantize(i, a, s)
			after.quantize(i, b, s)
			for _, q := range preserve {
				counts[q.Name] += quant.Differences(q, a, b)
			}
		}
		lock.Lock()
		defer lock.Unlock()
		for name, count := range counts {
			proof.Differences[name] += count
		}
	}
	// The other tensors go first, because the embedding among them is the longest task.
	err = inParallel(ctx, runtime.GOMAXPROCS(0), len(others)+len(linears),
		func(_ context.Context, s *scratch, i int) error {
			if i < len(others) {
				compareOther(s, others[i])
			} else {
				compareLinear(s, i-len(others))
			}
			return nil
		})
	if err != nil {
		return Proof{}, err
	}
	slices.Sort(proof.ChangedTensors)
	proof.OriginalInt8, proof.MarkedInt8 = before.sum(), after.sum()
	return proof, nil
}

// otherTensors checks that the models' linears can be compared, and lists all their other tensors.
func otherTensors(original, marked *Folder, linears []Linear) ([]string, error) {
	byName, err := original.floatLinears(linears)
	if err != nil {
		return nil, err
	}
	if _, err := marked.floatLinears(linears); err != nil {
		return nil, err
	}
	for _, l := range linears {
		if a, b := original.tensors[l.Name].Shape, marked.tensors[l.Name].Shape; !slices.Equal(a, b) {
			return nil, fmt.Errorf("tensor %s has the shape %v, and the original's has %v", l.Name, b, a)
		}
	}
	names := union(original.Names(), marked.Names())
	return slices.DeleteFunc(names, func(name string) bool { return byName[name].Name != "" }), nil
}

// sameValues compares tensors bit for bit, floats after widening them to float32. A missing tensor has no dtype.
func sameValues(a, b Tensor, s *scratch) bool {
	if !slices.Equal(a.Shape, b.Shape) {
		return false
	}
	if !a.IsFloat() || !b.IsFloat() {
		return a.DType == b.DType && bytes.Equal(a.Bytes, b.Bytes)
	}
	for from, to := range ranges(a.Len(), pieceLength) {
		a.decode(from, sized(&s.values, to-from))
		b.decode(from, sized(&s.other, to-from))
		a.release(from, to-from)
		b.release(from, to-from)
		if !bytes.Equal(recast[byte](s.values), recast[byte](s.other)) {
			return false
		}
	}
	return true
}
