package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClaimsNeedTheirMount(t *testing.T) {
	_, err := Open(t.Context(), "pvc://models/a", Options{})
	requireBadInput(t, err, "only be reached from a cluster")
	_, err = Open(t.Context(), "pvc://models/a", Options{ClaimsDir: t.TempDir()})
	requireBadInput(t, err, "not mounted")
}

func TestFolderFetchCopiesNothing(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "a"), []byte("x"))
	require.Equal(t, dir, requireFetched(t, open(t, dir, Options{}), map[string][]byte{"a": []byte("x")}))
}

func TestFolderListsAMountedVolume(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	writeFile(t, "..2027_01_02/train.txt", []byte("text"))
	writeFile(t, "lost+found/#12", nil)
	require.NoError(t, os.Symlink("..2027_01_02", "..data"))
	require.NoError(t, os.Symlink("..data/train.txt", "train.txt"))
	s := open(t, ".", Options{})
	found, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []Object{{"train.txt", 4}}, found)

	for target, message := range map[string]string{"gone": "link to a missing file", ".": "check the path and its links"} {
		require.NoError(t, os.Symlink(target, "shard"))
		_, err = s.List(t.Context(), "")
		requireBadInput(t, err, message)
		require.NoError(t, os.Remove("shard"))
	}
}

func TestFolderLinksOnlyLargeFiles(t *testing.T) {
	dir := t.TempDir()
	s := open(t, filepath.Join(dir, "out"), Options{})
	small, large := writeFile(t, filepath.Join(dir, "small"), []byte("x")), writeFile(t, filepath.Join(dir, "large"), nil)
	require.NoError(t, os.Truncate(large, linkFrom))
	require.NoError(t, s.Put(t.Context(), "small", File(small)))
	require.NoError(t, s.Create(t.Context(), "large", File(large)))
	require.False(t, sameFile(small, s.URI("small")))
	require.True(t, sameFile(large, s.URI("large")))

	require.ErrorIs(t, s.Create(t.Context(), "large", File(large)), ErrExists)
	require.NoError(t, s.Put(t.Context(), "large", File(large)))
	require.Equal(t, []string{"large", "small"}, filesIn(t, s.URI("")))
}

func TestFolderKeepsTheOldFileWhenAWriteFails(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	require.NoError(t, s.Put(t.Context(), "a", text("old")))
	require.Error(t, s.Put(t.Context(), "a", File(t.TempDir()))) // opens, and then cannot be read
	requireObject(t, s, "a", []byte("old"))
	require.Equal(t, []string{"a"}, filesIn(t, s.URI("")))
}

func TestFolderSweep(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	for _, name := range []string{"run/fp32/" + tempPrefix + "1", "run/.keep", "run/a", "run2/" + tempPrefix + "2"} {
		writeFile(t, s.URI(name), nil)
	}
	require.NoError(t, s.Sweep(t.Context(), "run"))
	require.Equal(t, []string{"run/.keep", "run/a", "run2/" + tempPrefix + "2"}, filesIn(t, s.URI("")))
}

func TestASweptWriterStartsAgain(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	swept := false
	require.NoError(t, writeAtomically(s.URI("a"), text("x"), func(from, to string) error {
		if !swept {
			swept = true
			require.NoError(t, s.Sweep(t.Context(), ""))
		}
		return renameIfFree(from, to)
	}))
	requireObject(t, s, "a", []byte("x"))
}

func TestCreateWithoutHardLinks(t *testing.T) {
	s := open(t, t.TempDir(), Options{})
	require.NoError(t, writeAtomically(s.URI("a"), text("first"), renameUnderLock))
	require.ErrorIs(t, writeAtomically(s.URI("a"), text("second"), renameUnderLock), ErrExists)
	requireObject(t, s, "a", []byte("first"))
}

func TestUnwritableFolders(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("unmounted", filepath.Join(dir, "link")))
	writeFile(t, filepath.Join(dir, "file"), nil)
	for _, below := range []string{"file/out", "link/out"} {
		s := open(t, filepath.Join(dir, below), Options{})
		requireBadInput(t, s.Probe(t.Context()), "cannot write to")
		requireBadInput(t, s.Put(t.Context(), "a", text("x")), "cannot write to")
	}
	// Root may write anywhere, so these faults are made up.
	fault := func(errno syscall.Errno) error { return writeError(dir, &fs.PathError{Op: "open", Err: errno}) }
	requireBadInput(t, fault(syscall.EACCES), "write there")
	requireBadInput(t, fault(syscall.EROFS), "write there")
	requireBadInput(t, fault(syscall.ENOSPC), "larger volume")
	requireTransient(t, fault(syscall.ESTALE), "stale")
}
