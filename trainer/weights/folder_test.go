package weights

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
)

func assertRefused(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	assert.True(t, badinput.Is(err), "%v should be bad input", err)
}

func TestOpenRefusesByName(t *testing.T) {
	type files = map[string]string
	configured := func(config string) files { return files{configFile: config, singleFile: shardOf("a")} }
	single := func(content string) files { return files{configFile: "{}", singleFile: content} }
	entry := func(entry string, size int) files { return single(shard(`{"a":{`+entry+`}}`, size)) }
	sharded := func(weightMap, second string) files {
		return files{configFile: "{}", indexFile: `{"weight_map":{` + weightMap + `}}`,
			"1.safetensors": shardOf("a"), "2.safetensors": second}
	}
	const a, b = `"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}`, `"b":{"dtype":"U8","shape":[4],"data_offsets":`

	for cause, folder := range map[string]files{
		"no config.json":             {singleFile: shardOf("a")},
		"only in pickle files":       {configFile: "{}", "pytorch_model.bin": ""},
		"neither model.safetensors":  {configFile: "{}", "model.gguf": ""},
		"config.json is malformed":   configured("{"),
		"it holds null":              configured("null"),
		"the limit is":               configured("{}" + strings.Repeat(" ", maxJSONSize)),
		"already quantized":          configured(`{"quantization_config":{"quant_method":"gptq"}}`),
		`dtype is "float64"`:         configured(`{"torch_dtype":"float64"}`),
		"transformers_weights":       configured(`{"transformers_weights":"other.safetensors"}`),
		"truncated to 0 bytes":       single(""),
		"within a header":            single(shardOf("a")[:20]),
		"past the end of the file":   single(strings.TrimSuffix(shardOf("a"), "\x01")),
		"Git LFS pointer":            single("version https://git-lfs.github.com/spec/v1\n"),
		"header claims":              single(strings.Repeat("\xff", 16)),
		"header is malformed":        single(shard("[]", 0)),
		"duplicate":                  single(shard("{"+a+","+a+"}", 4)),
		`"a" and "b" overlap`:        single(shard("{"+a+","+b+"[2,6]}}", 6)),
		`1 bytes before tensor "b"`:  single(shard("{"+a+","+b+"[5,9]}}", 9)),
		"the last 3 bytes":           single(shard("{"+a+"}", 7)),
		"unknown dtype":              entry(`"dtype":"F31","shape":[],"data_offsets":[0,4]`, 4),
		"needs 4000 bytes":           entry(`"dtype":"F32","shape":[1000],"data_offsets":[0,4]`, 4),
		"range [-4 0]":               entry(`"dtype":"F32","shape":[1],"data_offsets":[-4,0]`, 0),
		"impossible shape":           entry(`"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]`, 0),
		`entry for "a" is malformed`: entry(`"dtype":"F32","shape":[0.5],"data_offsets":[0,2]`, 2),
		"no weight_map":              sharded("", ""),
		`"../1", outside`:            sharded(`"a":"../1"`, ""),
		`"/1.safetensors", outside`:  sharded(`"a":"/1.safetensors"`, ""),
		"must end in .safetensors":   sharded(`"a":"config.json"`, ""),
		"is missing":                 sharded(`"a":"3.safetensors"`, ""),
		"is in both":                 sharded(`"a":"1.safetensors","b":"2.safetensors"`, shardOf("a")),
		"which does not hold it":     sharded(`"b":"1.safetensors","a":"2.safetensors"`, shardOf("b")),
		`does not list tensor "b"`:   sharded(`"a":"2.safetensors"`, shard("{"+a+","+b+"[4,8]}}", 8)),
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := Open(writeFolder(t, t.TempDir(), folder))
			assertRefused(t, err, cause)
		})
	}

	_, err := Open(filepath.Join(t.TempDir(), "absent"))
	assertRefused(t, err, "there is no folder")
	_, err = Open("testdata/llama/int8")
	assertRefused(t, err, "already quantized")
	_, err = OpenInt8("testdata/llama/source")
	assertRefused(t, err, "not a bitsandbytes int8 checkpoint")
}

func TestOpenFollowsTheHubCachesLinksButNotOthers(t *testing.T) {
	root := writeFolder(t, t.TempDir(), map[string]string{
		"blobs/1": "{}", "blobs/2": shardOf("a"), "snapshots/main/README.md": "", "private/key": "hidden",
	})
	dir := filepath.Join(root, "snapshots/main")
	require.NoError(t, os.Symlink("../../blobs/1", filepath.Join(dir, configFile)))
	require.NoError(t, os.Symlink("../../blobs/2", filepath.Join(dir, singleFile)))
	require.NoError(t, os.Symlink(dir, filepath.Join(root, "link")))
	assert.Equal(t, []string{"a"}, mustOpen(t, filepath.Join(root, "link")).Names())

	require.NoError(t, os.Symlink("../../private/key", filepath.Join(dir, "NOTICE")))
	_, err := Open(dir)
	assertRefused(t, err, "NOTICE of the model is a link")
}

func TestOpenRefusesAPipe(t *testing.T) {
	dir := writeFolder(t, t.TempDir(), map[string]string{configFile: "{}"})
	require.NoError(t, unix.Mkfifo(filepath.Join(dir, singleFile), 0o644))
	_, err := Open(dir)
	assertRefused(t, err, "not a regular file")
}

func TestOpenReadsOnlyTheShardsThatTheIndexNames(t *testing.T) {
	f := mustOpen(t, writeFolder(t, t.TempDir(), map[string]string{
		configFile:          "\ufeff{}",
		indexFile:           "\ufeff" + `{"weight_map":{"a":"odd.safetensors","b":"./in/b.safetensors"}}`,
		"odd.safetensors":   shardOf("a"),
		"in/b.safetensors":  shardOf("b"),
		"stale.safetensors": shardOf("a"),
		"onnx/model.onnx":   "",
		".git/HEAD":         "",
	}))
	assert.Equal(t, []string{"a", "b"}, f.Names())
	assert.Equal(t, []string{"onnx/model.onnx", "stale.safetensors"}, f.LeftOut())
	assert.Equal(t, "{}", string(f.Config()))
}

func TestLoadPrecisionFollowsTransformers(t *testing.T) {
	for config, want := range map[string]quant.Precision{
		`{"dtype":"bfloat16","torch_dtype":"float32"}`: quant.BFloat16,
		`{"torch_dtype":"float32"}`:                    quant.Float32,
		`{"dtype":null}`:                               quant.Float16,
	} {
		assert.Equal(t, want, mustOpen(t, generate(t, quant.Float16, config)).LoadPrecision(), config)
	}
}

func TestDigestIsThatOfTheWantedFilesSums(t *testing.T) {
	dir := writeFolder(t, t.TempDir(), map[string]string{configFile: "{}", singleFile: shardOf("a"), "model.bin": "x"})
	digest, err := mustOpen(t, dir).Digest(t.Context())
	require.NoError(t, err)
	sums := fmt.Appendf(nil, "%x  config.json\n%x  model.safetensors\n",
		sha256.Sum256([]byte("{}")), sha256.Sum256([]byte(shardOf("a"))))
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(sums)), digest)
}

func TestCheckLinears(t *testing.T) {
	f := mustOpen(t, writeFolder(t, t.TempDir(), map[string]string{configFile: "{}", singleFile: shard(
		`{"vector":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},`+
			`"codes":{"dtype":"I8","shape":[2,2],"data_offsets":[4,8]}}`, 8)}))
	assertRefused(t, f.CheckLinears([]Linear{{Name: "absent"}}), "no tensor absent")
	assertRefused(t, f.CheckLinears([]Linear{{Name: "vector"}}), "a matrix is needed")
	assertRefused(t, f.CheckLinears([]Linear{{Name: "codes"}}), "already quantized")
	f = mustOpen(t, "testdata/gpt2/int8")
	assertRefused(t, f.CheckLinears([]Linear{{Name: "transformer.wte.weight"}}), "not I8")
}
