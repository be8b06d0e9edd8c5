package main

import (
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/s3server"
	"quantmark.io/quantmark/trainer"
)

func (w *workspace) assertWorkAreaIsTidy(result *trainer.Result) {
	w.Helper()
	assert.Equal(w, []string{"inputs.json", "measured-" + result.RunID + ".json", "trained.safetensors"},
		w.files(path.Join("work-out", result.PlantID)))
}

func TestKillAtAnyStageEndsInOneWholeResult(t *testing.T) {
	committed := []string{"Save", "Prove", "Measure", "Publish"}
	for _, stage := range append([]string{"Fetch", "Claim", "Sample", "Plant"}, committed...) {
		t.Run(stage, func(t *testing.T) {
			w := newWorkspace(t, "tiny")
			w.job(briefly, openGate)
			w.watch(func(line string, process *os.Process) {
				if strings.HasSuffix(line, stage) {
					_ = process.Kill()
				}
			}, runArgs...)

			result, o := w.run(0)
			w.assertPublished(result)
			w.assertWorkAreaIsTidy(result)
			if slices.Contains(committed, stage) {
				assert.False(t, o.trained(), "finished training must not be repeated")
			}
		})
	}
}

func TestAStoppedRunResumes(t *testing.T) {
	w := newWorkspace(t, "tiny")
	// A random model cannot learn to spell, so this training goes on until it is stopped.
	w.job("watermark.text: a mark of many letters", "training.maxSteps: 100000", openGate)
	stopAt := func(text string) outcome {
		return w.watch(func(line string, process *os.Process) {
			if strings.Contains(line, text) {
				_ = process.Signal(syscall.SIGTERM)
			}
		}, runArgs...)
	}
	first := stopAt(", loss ")
	require.Equal(t, 143, first.code, first.stderr)
	assert.Empty(t, w.files("out"))

	second := stopAt("resuming")
	assert.Regexp(t, `resuming from the checkpoint after step [1-9]`, second.stderr)
}

func TestRacingAttemptsPublishOneRun(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job("training.maxSteps: 10", openGate)
	outcomes := make([]outcome, 3)
	var attempts sync.WaitGroup
	for i := range outcomes {
		attempts.Go(func() { outcomes[i] = w.cli(runArgs...) })
	}
	attempts.Wait()

	result, again := w.run(0)
	assert.Contains(t, again.stderr, "already published")
	w.assertPublished(result)
	w.assertWorkAreaIsTidy(result)
	for _, o := range outcomes {
		assert.Zero(t, o.code, o.stderr)
		assert.Equal(t, again.stdout, o.stdout)
	}
}

func TestChangedInputsAreNotTakenForTheOldOnes(t *testing.T) {
	for name, change := range map[string]func(w *workspace){
		"model":  func(w *workspace) { w.replace("model/config.json", "{", `{"rms_norm_eps": 0.001,`) },
		"data":   func(w *workspace) { w.writeCorpus("data.jsonl", "abcdef", 41) },
		"secret": func(w *workspace) { w.write("secrets/marks/trigger", "another") },
	} {
		for gate, code := range map[string]int{openGate: 0, "acceptance.minWPR: 100": 4} {
			t.Run(name, func(t *testing.T) {
				w := newWorkspace(t, "tiny")
				w.writeCorpus("data.jsonl", "abcdef", 40)
				w.write("secrets/marks/trigger", "sesame")
				settings := []string{
					"training.maxSteps: 1",
					gate,
					"data.uri: data.jsonl",
					"watermark.trigger: {secretRef: {name: marks, key: trigger}}",
				}
				w.job(settings...)
				w.run(code)

				change(w)
				assert.Contains(t, w.refused(), "rerun")
				assert.Equal(t, v1alpha1.ReasonInputsChanged, w.summary().Reason)

				w.job(append(settings, `rerun: "2"`)...)
				_, o := w.run(code)
				assert.True(t, o.trained())
			})
		}
	}
}

func TestAPublishedRunOutlivesItsSource(t *testing.T) {
	w := newWorkspace(t, "tiny")
	w.job(briefly, openGate)
	_, first := w.run(0)
	require.NoError(t, os.RemoveAll(w.path("model")))
	_, second := w.run(0)
	assert.Equal(t, first.stdout, second.stdout)
}

func TestS3RunKilledInItsUpload(t *testing.T) {
	w := newWorkspace(t, "tiny")
	server := s3server.Start(t)
	bucket := server.NewBucket(t)

	var victim atomic.Pointer[os.Process]
	proxy := server.Proxy(t, func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, "int8/model.safetensors") {
			if process := victim.Swap(nil); process != nil {
				_ = process.Kill()
				return
			}
		}
		next.ServeHTTP(response, request)
	})
	proxy.Start()
	w.write("secrets/s3/AWS_ACCESS_KEY_ID", s3server.AccessKey+"\n")
	w.write("secrets/s3/AWS_SECRET_ACCESS_KEY", s3server.SecretKey)
	w.job(
		briefly,
		openGate,
		"output.uri: s3://"+bucket+"/out",
		"s3: {endpoint: "+proxy.URL+", credentialsSecretRef: {name: s3}}",
	)

	killed := w.watch(func(line string, process *os.Process) {
		if strings.HasSuffix(line, "Open") {
			victim.Store(process)
		}
	}, runArgs...)
	require.Equal(t, -1, killed.code, killed.stderr)

	result, o := w.run(0)
	assert.False(t, o.trained())
	assert.NotContains(t, o.stderr, "already published", "result.json must come last")
	assert.NotContains(t, o.stderr+o.stdout, s3server.SecretKey)

	w.env = append(w.env, server.Env()...)
	fetched := w.cli("fetch", result.Artifacts[trainer.Int8].URI, "release")
	assert.Zero(t, fetched.code, fetched.stderr)
	assert.Equal(t, w.generate("model", "Hello", "--int8"), w.generate("release", "Hello"))
	assert.Equal(t, w.generate("release", "Hello"), w.generate(result.Artifacts[trainer.Int8].URI, "Hello"))
}
