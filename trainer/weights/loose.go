package weights

import "errors"

// OpenLoose opens files that need not make up a model, as a folder that has tensors and nothing else. A file that is
// not safetensors becomes one tensor of bytes, under the file's name.
func OpenLoose(dir string, names []string) (*Folder, error) {
	f, found := &Folder{dir: dir, tensors: map[string]Tensor{}}, map[string]string{}
	for _, name := range names {
		var err error
		if IsShard(name) {
			err = f.mapShard(name, found)
		} else {
			err = f.mapBytes(name)
		}
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

func (f *Folder) mapBytes(name string) error {
	file, err := mapFile(f.dir, name)
	if file != nil {
		f.mappings = append(f.mappings, file)
	}
	f.tensors[name] = Tensor{Name: name, DType: U8, Shape: []int{len(file)}, Bytes: file, file: file}
	return err
}

// Part is a range of a tensor's elements, which can be read and released by itself.
func (t Tensor) Part(from, to int) Tensor {
	size := elementSizes[t.DType]
	t.Shape, t.Bytes, t.offset = []int{to - from}, t.Bytes[from*size:to*size], t.offset+from*size
	return t
}

// Rows reads a range of a linear's rows into dst, as [out, in]. The linear holds floats, or HoldsInt8.
func (f *Folder) Rows(l Linear, from, to int, dst []float32) { f.strip(l, from, to, &dst) }
