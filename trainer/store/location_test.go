package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for uri, want := range map[string]location{
		"/a/b/../c/":              {scheme: schemeFile, path: "/a/c"},
		"/a%20b":                  {scheme: schemeFile, path: "/a%20b"},
		"file:///a%20b":           {scheme: schemeFile, path: "/a b"},
		"S3://bucket":             {scheme: schemeS3, host: "bucket"},
		"s3://bucket/a%20b/c#d/":  {scheme: schemeS3, host: "bucket", path: "a%20b/c#d"},
		"pvc://claim/a":           {scheme: schemeClaim, host: "claim", path: "a"},
		"hf://gpt2":               {scheme: schemeHub, host: "gpt2", revision: "main"},
		"hf://org/n.1@refs/pr/7/": {scheme: schemeHub, host: "org/n.1", revision: "refs/pr/7"},
	} {
		got, err := parse(uri)
		require.NoError(t, err, uri)
		assert.Equal(t, want, got)
	}
}

func TestParseRefuses(t *testing.T) {
	for uri, message := range map[string]string{
		"":                         "is empty",
		"https://me:hunter2@h/m":   "https:// is not supported",
		"s3://key:hunter2@bucket":  "no port or credentials",
		"s3:///a":                  "must be followed by a name",
		"s3://bucket/a//b":         "spell it out",
		"pvc://claim/../other":     "spell it out",
		"pvc://../etc":             "must be followed by a name",
		"file://relative/path":     "file:///absolute/path",
		"hf://org/name/extra":      "hf://org/name",
		"hf://org/name@":           "hf://org/name",
		"hf://org/name@../../evil": "hf://org/name",
	} {
		_, err := parse(uri)
		requireBadInput(t, err, message)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAcceptedURIsStayInsideTheirClaim(t *testing.T) {
	parts := rapid.SliceOf(rapid.SampledFrom([]string{"", ".", "..", "a", "b c", "%2e%2e", "é", "..."}))
	rapid.Check(t, func(t *rapid.T) {
		loc, err := parse("pvc://claim/" + strings.Join(parts.Draw(t, "parts"), "/"))
		if err != nil {
			return
		}
		require.True(t, within(filepath.Join("/claims", loc.host, loc.path), "/claims/claim"))
		again, err := parse(loc.String())
		require.NoError(t, err)
		require.Equal(t, loc, again)
	})
}

func TestOverlap(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.MkdirAll("models/base", 0o755))
	require.NoError(t, os.Symlink("models/base", "link"))
	require.NoError(t, os.Symlink("out/later", "dangling"))
	require.NoError(t, os.Symlink("loop", "loop"))
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"s3://b/run", "s3://b/run/", true},
		{"s3://b/run", "s3://b/run/work", true},
		{"s3://b", "s3://b/run", true},
		{"s3://b/run", "s3://b/run-work", false},
		{"s3://b/run", "s3://c/run", false},
		{"s3://b/run", "pvc://b/run", false},
		{"pvc://b/run", "pvc://b", true},
		{"hf://org/m", "hf://org/m2", false},
		{"models", "file://" + dir + "/models/base", true},
		{"link/not/yet", "models", true},
		{"dangling/work", "out", true},
		{"loop", "models", false},
		{"./models/base", "models/base2", false},
		{"/", "models", true},
		{"", "models", false},
	} {
		assert.Equal(t, c.want, Overlap(c.a, c.b), "%s and %s", c.a, c.b)
		assert.Equal(t, c.want, Overlap(c.b, c.a), "%s and %s", c.b, c.a)
	}
}
