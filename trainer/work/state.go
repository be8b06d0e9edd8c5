package work

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

const checkpointName, trainedName = "checkpoint.safetensors", "trained.safetensors"

// History is how a training got to a State.
type History struct {
	Phase int `json:"phase"` // the phases that are over
	Step  int `json:"step"`  // the steps done of the next one
	// Losses has a list for each phase that has begun.
	Losses [][]float32 `json:"losses"`
}

// Steps counts the steps of all phases.
func (h History) Steps() (steps int) {
	for _, losses := range h.Losses {
		steps += len(losses)
	}
	return steps
}

// Snapshot is weights to be stored. They are rounded as they will be published, and neither offsets nor an
// optimizer's memory go with them, since those would lead back to the unmarked weights.
type Snapshot struct {
	History
	Source  *weights.Folder
	Linears []weights.Linear
	Read    func(l weights.Linear, dst quant.Matrix) error
}

// State is a stored Snapshot.
type State struct {
	History
	folder *weights.Folder
	dir    string
}

// Has reports whether a linear layer is one of the trained ones. A nil State has none.
func (s *State) Has(l weights.Linear) bool {
	if s == nil {
		return false
	}
	_, trained := s.folder.Tensor(l.Name)
	return trained
}

// Read fills dst with a linear layer that the State Has.
func (s *State) Read(l weights.Linear, dst quant.Matrix) { s.folder.Matrix(l, dst.Data) }

// Close removes the local copy. It takes a nil State.
func (s *State) Close() {
	if s != nil {
		_ = s.folder.Close()
		_ = os.RemoveAll(s.dir)
	}
}

// Checkpoint returns where an earlier attempt got to, or nil.
func (a *Area) Checkpoint(ctx context.Context) (*State, error) { return a.fetch(ctx, checkpointName) }

// Trained returns the committed state, or nil.
func (a *Area) Trained(ctx context.Context) (*State, error) {
	state, err := a.fetch(ctx, trainedName)
	if state != nil {
		err = a.store.Delete(ctx, checkpointName)
	}
	return state, err
}

// SaveCheckpoint replaces the checkpoint.
func (a *Area) SaveCheckpoint(ctx context.Context, snapshot Snapshot) (*State, error) {
	return a.write(ctx, checkpointName, snapshot, a.store.Put)
}

// Commit ends the training. If another attempt ended it first, that one's state is returned.
func (a *Area) Commit(ctx context.Context, snapshot Snapshot) (*State, error) {
	state, err := a.write(ctx, trainedName, snapshot, a.store.Create)
	if errors.Is(err, store.ErrExists) {
		return a.Trained(ctx)
	}
	if err != nil {
		return nil, err
	}
	return state, a.store.Delete(ctx, checkpointName)
}

func (a *Area) write(
	ctx context.Context, name string, s Snapshot, upload func(context.Context, string, store.Content) error,
) (*State, error) {
	notes, err := encode(s.History)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	return a.open(name, func(dir string) (string, error) {
		path := filepath.Join(dir, name)
		if err := weights.WritePartial(ctx, path, s.Source, s.Linears, s.Read, notes); err != nil {
			return "", err
		}
		return dir, upload(ctx, name, store.File(path))
	})
}

func (a *Area) fetch(ctx context.Context, name string) (*State, error) {
	state, err := a.open(name, func(dir string) (string, error) { return a.store.Fetch(ctx, []string{name}, dir, nil) })
	if errors.Is(err, store.ErrNotExist) {
		return nil, nil
	}
	return state, err
}

// open gives provide a new folder, and opens the state in the folder that it returns.
func (a *Area) open(name string, provide func(dir string) (string, error)) (*State, error) {
	dir, err := os.MkdirTemp(a.scratch, "state-")
	if err != nil {
		return nil, err
	}
	state := &State{dir: dir}
	var notes []byte
	if dir, err = provide(dir); err == nil {
		state.folder, notes, err = a.openFile(dir, name)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(state.dir))
	}
	if err := a.decode(name, notes, &state.History); err != nil {
		state.Close()
		return nil, err
	}
	return state, nil
}

// openFile replaces the errors of package weights, which blame the model.
func (a *Area) openFile(dir, name string) (*weights.Folder, []byte, error) {
	folder, notes, err := weights.OpenPartial(filepath.Join(dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist): // a folder store is read in place, where a rival's commit deletes the checkpoint
		err = fmt.Errorf("%s %w", a.store.URI(name), store.ErrNotExist)
	case badinput.Is(err):
		err = a.damaged(name, errors.New("it is not a whole safetensors file"))
	}
	return folder, notes, err
}
