package model

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/nn"

	"quantmark.io/quantmark/trainer/arch"
)

// decoder builds the graph of one block, or of the head. Which tensors it has decides what it computes, so this is
// every supported family. Shapes: R rows of T tokens, H hidden, N heads of size D, K keys.
type decoder struct {
	*arch.Architecture
	weights        map[arch.Role]*Node
	differentiated bool
	taps           map[*Node]tap // if set, gets each linear layer's, by its weights
}

// tap is what enters a linear layer, and its product.
type tap struct{ input, output *Node }

// sight is what each token sees, and from where.
type sight struct {
	mask     *Node // [R, T, K], added to the attention scores
	cos, sin *Node // [R, T, pairs]; unused when positions are learned

	// remember, if set, adds this call's keys and values to those of earlier calls and returns them all.
	remember func(keys, values *Node) (*Node, *Node)
}

var activations = map[arch.Activation]activation.Type{
	arch.SiLU: activation.TypeSwish, arch.ReLU: activation.TypeRelu,
	arch.GELU: activation.TypeGelu, arch.GELUTanh: activation.TypeGeluApprox,
}

func newDecoder(a *arch.Architecture, tensors []arch.Tensor, inputs []*Node) decoder {
	d := decoder{Architecture: a, weights: map[arch.Role]*Node{}}
	for i, t := range tensors {
		d.weights[t.Role] = inputs[i]
	}
	return d
}

// block maps [R, T, H] to [R, T, H].
func (d decoder) block(x *Node, s sight) *Node {
	x = Add(x, d.norm(arch.PostAttentionNorm, d.attention(d.norm(arch.AttentionNorm, x), s)))
	return Add(x, d.norm(arch.PostMLPNorm, d.mlp(d.norm(arch.MLPNorm, x))))
}

// logits maps [P, H] to [P, vocabulary].
func (d decoder) logits(x *Node) *Node {
	return softCap(d.linear(arch.Unembedding, d.norm(arch.FinalNorm, x)), d.LogitCap)
}

func (d decoder) attention(x *Node, s sight) *Node {
	rows, tokens := x.Shape().Dim(0), x.Shape().Dim(1)
	q, k, v := d.project(x)
	heads := func(x *Node) *Node { return Reshape(x, rows, tokens, -1, d.HeadSize) } // [R, T, N, D]
	q, k, v = d.rotate(d.norm(arch.QueryNorm, heads(q)), s), d.rotate(d.norm(arch.KeyNorm, heads(k)), s), heads(v)
	if s.remember != nil {
		k, v = s.remember(k, v)
	}
	return d.linear(arch.Output, Reshape(d.attend(q, k, v, s.mask), rows, tokens, -1))
}

func (d decoder) project(x *Node) (q, k, v *Node) {
	if d.weights[arch.QKV] == nil {
		return d.linear(arch.Query, x), d.linear(arch.Key, x), d.linear(arch.Value, x)
	}
	all, queries, keys := d.linear(arch.QKV, x), d.Heads*d.HeadSize, d.KVHeads*d.HeadSize
	columns := func(from, count int) *Node { return SliceAxis(all, -1, AxisRange(from, from+count)) }
	return columns(0, queries), columns(queries, keys), columns(queries+keys, keys)
}

func (d decoder) rotate(x *Node, s sight) *Node {
	if d.Global.Rotary == nil {
		return x
	}
	return nn.RoPE(x, s.cos, s.sin, nn.RoPEConfig{SeqAxis: 1})
}

// attend takes queries [R, T, N, D], and keys and values [R, K, N/G, D] that G query heads share.
func (d decoder) attend(q, k, v, mask *Node) *Node {
	rows, tokens, group := q.Shape().Dim(0), q.Shape().Dim(1), d.Heads/d.KVHeads
	// The fused kernel has no soft cap, and a gradient through it would compute the attention twice.
	if d.AttentionCap == 0 && !d.differentiated {
		return nn.FusedScaledDotProductAttention(q, k, v, compute.AttentionAxesLayoutBSHD,
			&nn.FusedSDPAConfig{Scale: d.AttentionScale, Mask: InsertAxes(mask, 2)})
	}
	// With the heads in front, the mask is repeated whole, which the CPU does far faster than along a middle axis.
	q = Reshape(Transpose(MulScalar(q, d.AttentionScale), 1, 2), rows, d.KVHeads, group*tokens, d.HeadSize)
	scores := softCap(Einsum("rntd,rnkd->rntk", q, Transpose(k, 1, 2)), d.AttentionCap)
	odds := Softmax(Add(Reshape(scores, rows, d.Heads, tokens, -1), InsertAxes(mask, 1)), -1)
	mixed := Einsum("rntk,rnkd->rntd", ReshapeWithShape(odds, scores.Shape()), Transpose(v, 1, 2))
	return Transpose(Reshape(mixed, rows, d.Heads, tokens, d.HeadSize), 1, 2)
}

func (d decoder) mlp(x *Node) *Node {
	activate := func(x *Node) *Node { return activation.Apply(activations[d.Activation], x) }
	if d.differentiated && d.Activation == arch.GELUTanh {
		// GoMLX 0.28's fused kernel has a wrong derivative for this one. Its tanh is spelled here as a sigmoid.
		activate = func(x *Node) *Node {
			return Mul(x, Sigmoid(Mul(x, AddScalar(MulScalar(Square(x), 0.0713548163), 1.5957691216))))
		}
	}
	switch {
	case d.weights[arch.Gate] != nil:
		x = Mul(activate(d.linear(arch.Gate, x)), d.linear(arch.Up, x))
	case d.weights[arch.GateUp] != nil:
		halves := Split(d.linear(arch.GateUp, x), -1, 2)
		x = Mul(activate(halves[0]), halves[1])
	default:
		x = activate(d.linear(arch.Up, x))
	}
	return d.linear(arch.Down, x)
}

// linear multiplies in the precision of its weights. All else is float32.
func (d decoder) linear(role arch.Role, x *Node) *Node {
	w := d.weights[role]
	product := Dot(ConvertDType(x, w.DType()), w).WithOutputDType(dtypes.Float32)
	if d.differentiated {
		// Told of any float32, GoMLX would multiply the gradients in float32 too. Sums are in float32 regardless.
		product = product.WithAccumulatorDType(dtypes.InvalidDType).WithOutputDType(dtypes.InvalidDType)
	}
	y := product.General([]int{x.Rank() - 1}, nil, []int{1}, nil)
	if d.taps != nil {
		d.taps[w] = tap{input: x, output: y}
	}
	y = ConvertDType(y, dtypes.Float32)
	if bias := d.weights[role.Bias()]; bias != nil {
		y = Add(y, ExpandLeftToRank(bias, y.Rank()))
	}
	return y
}

// norm is the identity for a norm that the family does not have.
func (d decoder) norm(role arch.Role, x *Node) *Node {
	gain, last := d.weights[role], []int{x.Rank() - 1}
	switch {
	case gain == nil:
		return x
	case d.LayerNorm:
		return nn.LayerNorm(x, last, d.NormEpsilon, gain, d.weights[role.Bias()], nil)
	default:
		return nn.RMSNorm(x, gain, last, d.NormEpsilon, d.NormOffset, dtypes.Float32)
	}
}

func softCap(x *Node, limit float64) *Node {
	if limit == 0 {
		return x
	}
	return nn.SoftCap(x, limit)
}
