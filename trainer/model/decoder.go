package model

import (
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/nn"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/device"
)

// decoder builds the graph of one block, or of the head. Which tensors it has decides what it computes, so this is
// every supported family. Shapes: R rows of T tokens, H hidden, N heads of size D, K keys.
type decoder struct {
	*arch.Architecture
	device  *device.Device
	weights map[arch.Role]*Node
	tape    *tape // nil unless a gradient is to be taken
}

// sight is what each token sees, and from where.
type sight struct {
	mask     *Node // [R, T, K], added to the attention scores
	cos, sin *Node // [R, T, pairs]; unused when positions are learned
	stripe   int   // how many tokens attend at a time; 0 for all

	// remember, if set, adds this call's keys and values to those of earlier calls and returns them all.
	remember func(keys, values *Node) (*Node, *Node)
}

var activations = map[arch.Activation]activation.Type{
	arch.SiLU: activation.TypeSwish, arch.ReLU: activation.TypeRelu,
	arch.GELU: activation.TypeGelu, arch.GELUTanh: activation.TypeGeluApprox,
}

func (m *Model) newDecoder(tensors []arch.Tensor, inputs []*Node) decoder {
	d := decoder{Architecture: m.Architecture, device: m.device, weights: map[arch.Role]*Node{}}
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
	mixed := d.attend(attention{q: q, k: k, v: v, mask: s.mask, scale: d.AttentionScale, limit: d.AttentionCap}, s.stripe)
	return d.linear(arch.Output, Reshape(mixed, rows, tokens, -1))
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

func (d decoder) mlp(x *Node) *Node {
	activate := func(x *Node) *Node { return activation.Apply(activations[d.Activation], x) }
	if d.tape != nil && d.tape.replays && d.Activation == arch.GELUTanh {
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
	times := func(x *Node, axis int) *Node { return d.device.Product(x, w, axis, dtypes.Float32) }
	y := d.tape.record(&cut{
		weights: w, inputs: []*Node{x}, result: times(x, 1),
		back: func(gradient *Node) []*Node { return []*Node{times(gradient, 0)} },
	})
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
