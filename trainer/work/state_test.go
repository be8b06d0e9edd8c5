package work

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/store"
)

// withCheckpoint returns a folder store that holds the checkpoint of a training's third step.
func withCheckpoint(t *testing.T) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), t.TempDir(), store.Options{})
	require.NoError(t, err)
	saved, err := New(s, t.TempDir()).SaveCheckpoint(t.Context(), Snapshot{History: History{Step: 3}})
	require.NoError(t, err)
	defer saved.Close()
	require.Equal(t, 3, saved.Step)
	return s
}

// overtaken is a store whose checkpoint a rival deletes as soon as it has been fetched.
type overtaken struct{ store.Store }

func (s overtaken) Fetch(ctx context.Context, names []string, dir string, progress store.Progress) (string, error) {
	dir, err := s.Store.Fetch(ctx, names, dir, progress)
	return dir, errors.Join(err, s.Delete(ctx, checkpointName))
}

func TestACheckpointThatARivalDeletesIsAbsent(t *testing.T) {
	state, err := New(overtaken{withCheckpoint(t)}, t.TempDir()).Checkpoint(t.Context())
	require.NoError(t, err)
	assert.Nil(t, state)
}

func TestADamagedCheckpointPointsToRerun(t *testing.T) {
	s := withCheckpoint(t)
	content, err := store.ReadAll(t.Context(), s, checkpointName)
	require.NoError(t, err)
	require.NoError(t, s.Put(t.Context(), checkpointName, store.Bytes(content[:len(content)-1])))

	_, err = New(s, t.TempDir()).Checkpoint(t.Context())
	require.ErrorContains(t, err, s.URI(checkpointName)+" is damaged")
	assert.ErrorContains(t, err, "set rerun")
	assert.True(t, badinput.Is(err))
}
