package weights

import "errors"

// OpenLoose opens files that need not make up a model, as a folder that has tensors and nothing else. A file that is
// not safetensors becomes one tensor of bytes, under the file's name.
func OpenLoose(dir string, names []string) (*Folder, error) {
	f := &Folder{dir: dir, tensors: map[string]Tensor{}}
	for _, name := range names {
		var err error
		if IsShard(name) {
			err = f.mapShard(name)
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
	file, err := f.mapFile(name)
	f.tensors[name] = Tensor{Name: name, DType: U8, Shape: []int{len(file)}, Bytes: file, shard: name, file: file}
	return err
}
