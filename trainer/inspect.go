package trainer

import (
	"context"
	"path/filepath"
	"slices"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

// Inspection is what can be said of a supported model without training it.
type Inspection struct {
	Family        string   `json:"family"`
	Weights       int      `json:"weights"`
	DType         string   `json:"dtype"`
	Blocks        int      `json:"blocks"`
	TrainedBlocks int      `json:"trainedBlocks"`
	ChatTemplate  bool     `json:"chatTemplate"`
	LeftOut       []string `json:"leftOut,omitempty"`
	// Room is the mean width of a weight's interval in int8 steps, when a quantizer is preserved beside bnb-int8,
	// and under "all" when every one is.
	Room map[string]float64 `json:"room"`
	// Needs is the most that any job of the Interval strategy has. The baselines need up to twice the memory.
	Needs Needs `json:"needs"`
}

// Inspect describes a model, or says why it is not supported.
func Inspect(ctx context.Context, modelURI string, options Options) (*Inspection, error) {
	r := &run{Options: options, stage: "Fetch"}
	defer r.close()
	r.spareGPU()
	if err := r.openMachine(); err != nil {
		return nil, err
	}
	if err := r.glanceAtModel(ctx, modelURI); err != nil {
		return nil, err
	}
	a := r.architecture
	last := a.Blocks[len(a.Blocks)-1]
	stored, _ := r.source.Tensor(last.Linears[0].Name)
	inspection := &Inspection{
		Family: a.Family, Weights: a.Size(), DType: stored.Precision().String(),
		Blocks: len(a.Blocks), TrainedBlocks: len(a.Blocks) - firstAffordable(a),
		ChatTemplate: r.tokenizer.HasChatTemplate(), LeftOut: r.leftOut,
		Needs: mostNeeded(a, r.source),
	}
	var err error
	inspection.Room, err = measureRoom(r.source, last)
	return inspection, err
}

// sampledRows of each layer of the last block tell the room, which is quick at any size.
const sampledRows = 128

// glanceAtModel is readModel, but of a remote model's weights it downloads only the sampled rows.
func (r *run) glanceAtModel(ctx context.Context, uri string) error {
	source, listed, err := r.listModel(ctx, uri)
	if err != nil {
		return err
	}
	remote, isRemote := source.(store.Remote)
	if !isRemote {
		if listed.dir, err = r.fetchFiles(ctx, source, listed.wanted, "source"); err != nil {
			return err
		}
		return r.describe(listed, weights.Open)
	}
	listed.dir = filepath.Join(r.scratch, "source")
	local := standIn{remote: remote, dir: listed.dir}
	if err := local.create(ctx, listed); err != nil {
		return err
	}
	if err := r.describe(listed, weights.Open); err != nil {
		return err
	}
	for _, t := range r.architecture.Blocks[len(r.architecture.Blocks)-1].Linears {
		stored, _ := r.source.Tensor(t.Name)
		size := len(stored.Bytes)
		if !t.Transposed {
			size = size / t.Shape[0] * min(t.Shape[0], sampledRows)
		}
		shard, from := stored.Place()
		if err := local.fill(ctx, shard, from, from+int64(size)); err != nil {
			return err
		}
	}
	return nil
}

func measureRoom(source *weights.Folder, block arch.Block) (map[string]float64, error) {
	all := quant.All()
	sets := map[string][]quant.Quantizer{"all": all, all[0].Name: all[:1]}
	for _, q := range all[1:] {
		sets[q.Name] = []quant.Quantizer{all[0], q}
	}
	room, count := map[string]float64{}, 0
	for _, t := range block.Linears {
		stored, _ := source.Tensor(t.Name)
		if err := stored.CheckFinite(); err != nil {
			return nil, err
		}
		w := source.Matrix(t.Linear, nil)
		w.Rows = min(w.Rows, sampledRows)
		w.Data, count = w.Data[:w.Rows*w.Cols], count+w.Rows*w.Cols
		low, high, steps := slices.Clone(w.Data), slices.Clone(w.Data), quant.Steps(w)
		for name, preserve := range sets {
			quant.Intervals(w, stored.Precision(), preserve, low, high)
			var total float64
			for i := range w.Data {
				if high[i] > low[i] {
					total += float64((high[i] - low[i]) / steps[i/w.Cols])
				}
			}
			room[name] += total
		}
	}
	for name := range room {
		room[name] /= float64(count)
	}
	return room, nil
}
