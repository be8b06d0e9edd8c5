package store

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestContract holds every writable store to the same behaviour.
func TestContract(t *testing.T) {
	stores := map[string]func(t *testing.T) (string, Options){
		"folder": func(t *testing.T) (string, Options) { return filepath.Join(t.TempDir(), "a", "run"), Options{} },
		"claim": func(t *testing.T) (string, Options) {
			claims := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(claims, "models"), 0o755))
			return "pvc://models/a/run", Options{ClaimsDir: claims}
		},
		"s3": func(t *testing.T) (string, Options) {
			return "s3://" + server(t).NewBucket(t) + "/a/run", s3Options(t, server(t).URL)
		},
	}
	clauses := map[string]func(*testing.T, Store, Options){
		"round trip": roundTrip, "list": lists, "absence": reportsAbsence, "create": createsOnce, "race": racesFairly,
		"one file": opensOneFile, "names": refusesEscapes, "probe": probesCleanly, "cancel": stopsWhenCancelled,
	}
	for kind, place := range stores {
		for name, clause := range clauses {
			t.Run(kind+"/"+name, func(t *testing.T) {
				uri, opts := place(t)
				s := open(t, uri+"/", opts)
				require.Equal(t, uri, s.URI(""))
				require.Equal(t, uri+"/x/y", s.URI("x/y"))
				clause(t, s, opts)
			})
		}
	}
}

func roundTrip(t *testing.T, s Store, _ Options) {
	files := map[string][]byte{
		"empty": {}, "one": {1}, "fp32/model.safetensors": multipart, "odd/ü +%20&?#=$(A).json": []byte("{}"),
	}
	for name, data := range files {
		require.NoError(t, s.Put(t.Context(), name, text("to be replaced")))
		require.NoError(t, s.Put(t.Context(), name, tempFile(t, data)))
		requireObject(t, s, name, data)
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(files)), filesIn(t, requireFetched(t, s, files)))
	found, err := s.List(t.Context(), "odd")
	require.NoError(t, err)
	require.Equal(t, []Object{{"odd/ü +%20&?#=$(A).json", 2}}, found)
}

func lists(t *testing.T, s Store, opts Options) {
	require.NoError(t, open(t, s.URI("")+"2", opts).Put(t.Context(), "sibling", text("x")))
	for _, name := range []string{"b", "a/2", "a/1", "a.txt", "ab/3", ".git/HEAD", "a/.DS_Store"} {
		require.NoError(t, s.Put(t.Context(), name, text(name)))
	}
	found, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []Object{{"a.txt", 5}, {"a/1", 3}, {"a/2", 3}, {"ab/3", 4}, {"b", 1}}, found)
	found, err = s.List(t.Context(), "a")
	require.NoError(t, err)
	require.Equal(t, []Object{{"a/1", 3}, {"a/2", 3}}, found)
}

func reportsAbsence(t *testing.T, s Store, _ Options) {
	_, err := s.List(t.Context(), "")
	require.ErrorIs(t, err, ErrNotExist)
	requireBadInput(t, err, s.URI(""))

	require.NoError(t, s.Put(t.Context(), "a/b", text("x")))
	require.NoError(t, s.Put(t.Context(), "a/c", text("x")))
	for range 2 {
		require.NoError(t, s.Delete(t.Context(), "a/b"))
	}
	for _, name := range []string{"a/b", "never", "a/c/below-a-file"} {
		_, err = s.Open(t.Context(), name)
		require.ErrorIs(t, err, ErrNotExist)
		_, err = s.Fetch(t.Context(), []string{name}, t.TempDir(), nil)
		require.ErrorIs(t, err, ErrNotExist)
	}
	requireObject(t, s, "a/c", []byte("x"))
}

func createsOnce(t *testing.T, s Store, _ Options) {
	require.NoError(t, s.Create(t.Context(), "claim", text("first")))
	require.ErrorIs(t, s.Create(t.Context(), "claim", text("first")), ErrExists)
	require.ErrorIs(t, s.Create(t.Context(), "claim", Bytes(multipart)), ErrExists)
	requireObject(t, s, "claim", []byte("first"))

	require.NoError(t, s.Create(t.Context(), "state", tempFile(t, multipart)))
	require.ErrorIs(t, s.Create(t.Context(), "state", tempFile(t, []byte("second"))), ErrExists)
	requireObject(t, s, "state", multipart)
}

func racesFairly(t *testing.T, s Store, _ Options) {
	for name, padding := range map[string][]byte{"small": nil, "large": multipart} {
		content := func(i int) []byte { return append([]byte(strconv.Itoa(i)), padding...) }
		results := make([]error, 4)
		var racers sync.WaitGroup
		for i := range results {
			racers.Go(func() { results[i] = s.Create(t.Context(), name, Bytes(content(i))) })
		}
		racers.Wait()
		winner := slices.Index(results, nil)
		require.NotEqual(t, -1, winner, errors.Join(results...))
		for _, err := range slices.Delete(results, winner, winner+1) {
			require.ErrorIs(t, err, ErrExists)
		}
		requireObject(t, s, name, content(winner))
	}
}

func opensOneFile(t *testing.T, s Store, opts Options) {
	require.NoError(t, s.Put(t.Context(), "train.jsonl", text("{}")))
	require.NoError(t, s.Put(t.Context(), "train.jsonl.bak", text("old")))
	file := open(t, s.URI("train.jsonl"), opts)

	found, err := file.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []Object{{"train.jsonl", 2}}, found)
	require.Equal(t, s.URI("train.jsonl"), file.URI(""))
	require.Equal(t, s.URI("train.jsonl"), file.URI("train.jsonl"))
	requireObject(t, file, "train.jsonl", []byte("{}"))
	requireFetched(t, file, map[string][]byte{"train.jsonl": []byte("{}")})
	_, err = file.Open(t.Context(), "train.jsonl.bak")
	require.ErrorIs(t, err, ErrNotExist)
	requireBadInput(t, file.Probe(t.Context()), "is a file")
}

func refusesEscapes(t *testing.T, s Store, _ Options) {
	for _, name := range []string{"", ".", "../x", "a/../../x", "/x", "a//b"} {
		_, openErr := s.Open(t.Context(), name)
		_, fetchErr := s.Fetch(t.Context(), []string{name}, t.TempDir(), nil)
		for _, err := range []error{openErr, fetchErr, s.Put(t.Context(), name, text("x")), s.Delete(t.Context(), name)} {
			requireBadInput(t, err, "cannot name a file")
		}
	}
}

func probesCleanly(t *testing.T, s Store, _ Options) {
	require.NoError(t, s.Sweep(t.Context(), ""))
	require.NoError(t, s.Probe(t.Context()))
	if b, ok := s.(*bucket); ok {
		found, err := b.walk(t.Context(), "")
		require.NoError(t, err)
		require.Empty(t, found)
		return
	}
	left, err := os.ReadDir(s.(*folder).path("../.."))
	require.NoError(t, err)
	require.Empty(t, left)
}

func stopsWhenCancelled(t *testing.T, s Store, _ Options) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := s.Put(ctx, "late", text("x"))
	require.ErrorIs(t, err, context.Canceled)
	requireTransient(t, err, "canceled")
	_, err = s.Open(t.Context(), "late")
	require.ErrorIs(t, err, ErrNotExist)
}
