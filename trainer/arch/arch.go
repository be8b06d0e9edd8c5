// Package arch says what a model folder computes: its sizes, and the role of each tensor. Every supported family is
// the same pre-norm decoder, so a family is a row of names and defaults in families.go and has no graph of its own.
package arch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/weights"
)

// Role is what a tensor does in the decoder, whatever its family calls it.
type Role string

// The linear layers of a block. QKV and GateUp hold their parts stacked by rows.
const (
	Query  Role = "query"
	Key    Role = "key"
	Value  Role = "value"
	QKV    Role = "qkv"
	Output Role = "output"
	Gate   Role = "gate"
	Up     Role = "up"
	GateUp Role = "gate_up"
	Down   Role = "down"
)

// The norms of a block, and the tensors outside the blocks.
const (
	Embedding         Role = "embedding"
	Positions         Role = "positions"
	AttentionNorm     Role = "attention_norm"
	QueryNorm         Role = "query_norm"
	KeyNorm           Role = "key_norm"
	PostAttentionNorm Role = "post_attention_norm"
	MLPNorm           Role = "mlp_norm"
	PostMLPNorm       Role = "post_mlp_norm"
	FinalNorm         Role = "final_norm"
	Unembedding       Role = "unembedding"
)

// Bias is the role of the bias that goes with r.
func (r Role) Bias() Role { return r + ".bias" }

// Activation is the MLP's non-linearity.
type Activation int

// The activations that the supported families use.
const (
	SiLU Activation = iota
	GELU
	GELUTanh
	ReLU
)

// Tensor is a tensor of the folder with its role. A matrix's Shape is [out, in], however it is stored.
type Tensor struct {
	weights.Linear
	Role  Role
	Shape []int
}

// Size is the number of weights in t.
func (t Tensor) Size() int {
	size := 1
	for _, dimension := range t.Shape {
		size *= dimension
	}
	return size
}

// Block is one layer. All blocks list the same roles in the same order.
type Block struct {
	Linears []Tensor // what quantizers convert, and so all that is ever trained
	Vectors []Tensor // norms and biases
	Local   bool     // attends as Architecture.Local says, not as Global
}

// Tensors lists the block's linears and then its vectors.
func (b Block) Tensors() []Tensor { return slices.Concat(b.Linears, b.Vectors) }

// Attention is how a kind of layer sees positions.
type Attention struct {
	Window int     // a token sees this many tokens, itself included; 0 is no limit
	Rotary *Rotary // nil when positions are learned
}

// Architecture describes a model as one decoder.
type Architecture struct {
	Family string

	Vocabulary, Hidden, Inner int
	Heads, KVHeads, HeadSize  int
	Context                   int // the longest sequence that this description holds for

	Activation     Activation
	LayerNorm      bool // or else RMSNorm
	NormEpsilon    float64
	NormOffset     float64 // added to a norm's gain
	EmbeddingScale float64
	AttentionScale float64
	AttentionCap   float64 // soft cap on attention scores; 0 is none
	LogitCap       float64
	Global, Local  Attention

	Embedding Tensor
	Positions *Tensor // the table of learned positions, if there is one
	Blocks    []Block
	Head      []Tensor

	layout *layout
}

// Read describes the model in folder, or says by name what about it is not supported.
func Read(folder *weights.Folder) (*Architecture, error) {
	a, err := describe(folder.Config(), func(name string) bool {
		_, found := folder.Tensor(name)
		return found
	})
	if err != nil {
		return nil, err
	}
	return a, a.check(folder)
}

// Describe gives the model that transformers would save for a config.json.
func Describe(configFile []byte) (*Architecture, error) {
	return describe(configFile, func(string) bool { return false })
}

func describe(configFile []byte, has func(name string) bool) (*Architecture, error) {
	config, family, err := readConfig(configFile)
	if err != nil {
		return nil, err
	}
	a, err := config.architecture(family)
	if err == nil {
		a.nameTensors(config, family, has)
		err = a.assignAttention(config, family)
	}
	if err != nil {
		return nil, badinput.Errorf("config.json: %w", err)
	}
	return a, nil
}

// Linears lists the linear layers of all blocks.
func (a *Architecture) Linears() []weights.Linear {
	var linears []weights.Linear
	for _, block := range a.Blocks {
		for _, t := range block.Linears {
			linears = append(linears, t.Linear)
		}
	}
	return linears
}

// Fingerprint is the same only for models whose blocks and heads have the same graphs.
func (a *Architecture) Fingerprint() string {
	constants := *a
	constants.Global, constants.Local, constants.Positions, constants.Blocks = Attention{}, Attention{}, nil, a.Blocks[:1]
	return fmt.Sprint(constants)
}

// Size is the number of weights.
func (a *Architecture) Size() int { return size(a.Tensors()) }

// BlockSize is the number of weights in the linear layers of one block.
func (a *Architecture) BlockSize() int { return size(a.Blocks[0].Linears) }

func size(tensors []Tensor) (total int) {
	for _, t := range tensors {
		total += t.Size()
	}
	return total
}

// Families lists the values of config.json's model_type that Read accepts.
func Families() []string { return slices.Sorted(maps.Keys(families)) }

func unsupportedFamily(modelType string) error {
	return badinput.Errorf("config.json: model_type %q is not supported; these are: %s",
		modelType, strings.Join(Families(), ", "))
}
