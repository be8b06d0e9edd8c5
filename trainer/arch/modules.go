package arch

import "slices"

// linearRoles are the roles of a block's linear layers.
var linearRoles = []Role{Query, Key, Value, QKV, Output, Gate, Up, GateUp, Down}

// LinearRole gives the role of a block's linear layer by its name in any family, such as "self_attn.q_proj", for a
// model that comes with no config. mayBeTransposed is set if some family stores that layer as [in, out].
func LinearRole(module string) (role Role, mayBeTransposed bool) {
	for _, f := range families {
		for candidate, name := range f.modules {
			if name == module && slices.Contains(linearRoles, candidate) {
				role, mayBeTransposed = candidate, mayBeTransposed || f.transposed
			}
		}
	}
	return role, mayBeTransposed
}
