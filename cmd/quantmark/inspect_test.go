package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/s3server"
	"quantmark.io/quantmark/trainer"
)

func TestInspect(t *testing.T) {
	w := newWorkspace(t, "tiny-gpt2")
	o := w.cli("inspect", "model", "--json")
	require.Zero(t, o.code, o.stderr)
	var inspection trainer.Inspection
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &inspection))
	assert.Equal(t, "gpt2", inspection.Family)
	assert.InDelta(t, 0.95, inspection.Room["bnb-int8"], 0.06)
	assert.Less(t, inspection.Room["all"], inspection.Room["bnb-nf4"])
	assert.InEpsilon(t, len(w.read("model/model.safetensors")), inspection.Needs.Source, 0.01)
	assert.Contains(t, w.cli("inspect", "model").stdout, "nvidia.com/gpu: 1")

	w.replace("model/config.json", "gpt2", "mamba")
	o = w.cli("inspect", "model")
	assert.Equal(t, 3, o.code)
	assert.Contains(t, o.stderr, `"mamba" is not supported`)
}

func TestInspectDownloadsLittleOfARemoteModel(t *testing.T) {
	w, server := newWorkspace(t, "tiny"), s3server.Start(t)
	w.env = append(w.env, server.Env()...)
	w.write(keyFile, firstKey)
	w.job(signedOnly, "output.uri: s3://"+server.NewBucket(t)+"/out")
	result, _ := w.run(0)
	uri := result.Artifacts[trainer.FP32].URI
	require.Zero(t, w.cli("fetch", uri, "fetched").code)

	var asked atomic.Int64
	proxy := server.Proxy(t, func(out http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".safetensors") {
			var from, to int64
			_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to)
			assert.NoError(t, err)
			asked.Add(to + 1 - from)
		}
		next.ServeHTTP(out, r)
	})
	proxy.Start()
	w.env = append(w.env, "AWS_ENDPOINT_URL_S3="+proxy.URL)
	remote := w.cli("inspect", uri, "--json")
	require.Zero(t, remote.code, remote.stderr)
	assert.Equal(t, w.cli("inspect", "fetched", "--json").stdout, remote.stdout)
	assert.Positive(t, asked.Load())
	assert.Less(t, int(asked.Load()), len(w.read("fetched/model.safetensors"))/2)
}
