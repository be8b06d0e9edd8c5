package weights

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
)

func FuzzSafetensors(f *testing.F) {
	f.Add(`{"__metadata__":{"format":"pt"},"a":{"dtype":"BF16","shape":[2,1],"data_offsets":[0,4]}}`, uint8(4))
	f.Add(`{"a":{"dtype":"F32","shape":[0,9],"data_offsets":[1,1]},"b":{"dtype":"U8","data_offsets":[0,1]}}`, uint8(1))
	f.Add(`{"a":{"dtype":"F32","shape":[2305843009213693951],"data_offsets":[0,9223372036854775804]}}`, uint8(0))
	f.Fuzz(func(t *testing.T, header string, size uint8) {
		_, _ = parseSafetensors([]byte(header)) // a file that starts with anything must not panic
		tensors, err := parseSafetensors([]byte(shard(header, int(size))))
		if err != nil {
			return
		}
		total := 0
		for _, tensor := range tensors {
			require.Len(t, tensor.Bytes, tensor.Len()*elementSizes[tensor.DType])
			total += len(tensor.Bytes)
			if tensor.IsFloat() {
				require.NoError(t, tensor.CheckFinite())
			}
		}
		require.Equal(t, int(size), total)
	})
}

func FuzzIndex(f *testing.F) {
	f.Add(`{"metadata":{"total_size":4,"dtype":"float16"},"weight_map":{"a":"in/../1.safetensors"}}`)
	f.Add(`{"metadata":null,"weight_map":{"a":"in/../../1.safetensors"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseIndex([]byte(text))
		if err != nil {
			require.True(t, badinput.Is(err))
			return
		}
		require.NotEmpty(t, parsed.shards())
		for _, name := range parsed.shards() {
			require.True(t, strings.HasPrefix(filepath.Join("/model", name)+"/", "/model/"), name)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"torch_dtype":"float16","quantization_config":null,"rope_theta":1e6}`)
	f.Add(`{"DTYPE":"float16","Quantization_Config":null}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseStorage([]byte(text)); err != nil {
			require.True(t, badinput.Is(err))
			return
		}
		config, err := int8Config([]byte(text), quant.BFloat16)
		require.NoError(t, err)
		parsed, err := parseStorage(config)
		require.NoError(t, err)
		require.NoError(t, parsed.requireInt8())
		require.Equal(t, "bfloat16", parsed.dtype())
	})
}
