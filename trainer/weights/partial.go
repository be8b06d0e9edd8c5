package weights

import (
	"context"
	"path/filepath"

	"quantmark.io/quantmark/quant"
)

// notesName is the tensor of bytes in which a partial model carries its writer's notes.
const notesName = "notes"

// WritePartial writes some linears to one safetensors file, each in the dtype and layout that it has in source.
// read is called as WriteFullPrecision calls marked.
func WritePartial(ctx context.Context, path string, source *Folder, linears []Linear,
	read func(l Linear, dst quant.Matrix) error, notes []byte,
) error {
	tensors := []plannedTensor{{Tensor{Name: notesName, DType: U8, Shape: []int{len(notes)}}, literal(notes)}}
	for _, l := range linears {
		tensors = append(tensors, source.planMarked(l, source.tensors[l.Name].Precision(), read))
	}
	file, err := planShard(filepath.Base(path), tensors)
	if err == nil {
		_, err = writeFiles(ctx, filepath.Dir(path), []plannedFile{file})
	}
	return err
}

// OpenPartial opens what WritePartial wrote, as a folder that has tensors and nothing else.
func OpenPartial(path string) (f *Folder, notes []byte, err error) {
	if f, err = OpenLoose(filepath.Dir(path), []string{filepath.Base(path)}); err != nil {
		return nil, nil, err
	}
	return f, f.tensors[notesName].Bytes, nil
}
