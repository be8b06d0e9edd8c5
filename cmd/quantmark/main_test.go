package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer"
)

// asCLI makes the test binary the CLI, so that tests see real exit codes, streams and signals.
const asCLI = "QUANTMARK_TEST_AS_CLI"

func TestMain(m *testing.M) {
	if os.Getenv(asCLI) != "" {
		main()
	}
	os.Exit(m.Run())
}

// workspace is a folder with a model in "model", in which the CLI runs.
type workspace struct {
	*testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T, model string) *workspace {
	t.Parallel()
	w := &workspace{T: t, dir: t.TempDir()}
	require.NoError(t, synthetic.Write(t.Context(), w.path("model"), model))
	w.write("tmp/.keep", "")
	w.env = []string{
		asCLI + "=1", "TMPDIR=" + w.path("tmp"), "HOME=" + w.dir, "HF_HUB_OFFLINE=1", "AWS_EC2_METADATA_DISABLED=true",
		"GOMAXPROCS=1", // tests run side by side
	}
	return w
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) write(name, content string) {
	require.NoError(w, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	require.NoError(w, os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *workspace) read(name string) string {
	content, err := os.ReadFile(w.path(name))
	require.NoError(w, err)
	return string(content)
}

func (w *workspace) replace(name, old, replacement string) {
	require.Contains(w, w.read(name), old)
	w.write(name, strings.Replace(w.read(name), old, replacement, 1))
}

// files lists all that is under a folder, which need not exist.
func (w *workspace) files(folder string) (names []string) {
	_ = fs.WalkDir(os.DirFS(w.path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// allWritten joins every file that runs have left, for a search for secrets.
func (w *workspace) allWritten() string {
	written := w.read("summary.json")
	for _, folder := range []string{"out", "work-out"} {
		for _, name := range w.files(folder) {
			written += w.read(filepath.Join(folder, name))
		}
	}
	return written
}

// writeCorpus writes distinct documents of made-up words from some letters.
func (w *workspace) writeCorpus(name, letters string, documents int) {
	var lines strings.Builder
	for i := range documents {
		var words []string
		for seed := i*7919 + 13; len(words) < 24; seed = (seed*1103515245 + 12345) % (1 << 31) {
			word := ""
			for digits := seed >> 8; len(word) < 2+seed%4; digits /= len(letters) {
				word += string(letters[digits%len(letters)])
			}
			words = append(words, word)
		}
		fmt.Fprintf(&lines, "{\"text\": %q}\n", strings.Join(words, " "))
	}
	w.write(name, lines.String())
}

// job writes job.yaml. Each setting is "path.in.spec: YAML value", and changes an always-on job on "model".
func (w *workspace) job(settings ...string) {
	spec := map[string]any{}
	for _, setting := range append([]string{
		"model.uri: model", "output.uri: out", "data.testPrompts: 60",
		"watermark.text: " + synthetic.Mark, "watermark.trigger: {always: true}",
	}, settings...) {
		path, text, _ := strings.Cut(setting, ": ")
		var value any
		require.NoError(w, yaml.Unmarshal([]byte(text), &value))
		parent, keys := spec, strings.Split(path, ".")
		for _, key := range keys[:len(keys)-1] {
			if parent[key] == nil {
				parent[key] = map[string]any{}
			}
			parent, _ = parent[key].(map[string]any)
		}
		parent[keys[len(keys)-1]] = value
	}
	job, err := yaml.Marshal(map[string]any{
		"apiVersion": "quantmark.io/v1alpha1",
		"kind":       "WatermarkJob",
		"metadata":   map[string]any{"name": "test"},
		"spec":       spec,
	})
	require.NoError(w, err)
	w.write("job.yaml", string(job))
}

// Settings for tests that are about something other than the mark.
const (
	briefly  = "training.maxSteps: 3"
	openGate = "acceptance: {minWPR: 0, minTMR: 0, maxFalseFireRate: 100, maxPerplexityRatio: 1e30}"
)

type outcome struct {
	code           int
	stdout, stderr string
}

func (w *workspace) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(w, err)
	command := exec.CommandContext(w.Context(), self, args...)
	command.Dir, command.Env = w.dir, w.env
	return command
}

// watch runs the CLI, and shows each line of its log to onLine as it comes.
func (w *workspace) watch(onLine func(line string, process *os.Process), args ...string) outcome {
	command := w.command(args...)
	var stdout, stderr bytes.Buffer
	command.Stdout = &stdout
	log, err := command.StderrPipe()
	require.NoError(w, err)
	require.NoError(w, command.Start())
	for lines := bufio.NewScanner(log); lines.Scan(); {
		fmt.Fprintln(&stderr, lines.Text())
		onLine(lines.Text(), command.Process)
	}
	_ = command.Wait() // its error is the exit code
	return outcome{code: command.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func (w *workspace) cli(args ...string) outcome {
	return w.watch(func(string, *os.Process) {}, args...)
}

var runArgs = strings.Fields("run -f job.yaml --json --secrets-dir secrets --termination-log summary.json")

// run runs job.yaml to a verdict with the given exit code.
func (w *workspace) run(code int) (*trainer.Result, outcome) {
	w.Helper()
	o := w.cli(runArgs...)
	require.Equal(w, code, o.code, o.stderr)
	var result trainer.Result
	require.NoError(w, json.Unmarshal([]byte(o.stdout), &result), "standard output must be the result and nothing else")
	return &result, o
}

// refused runs job.yaml, which must be bad input, and returns the log.
func (w *workspace) refused() string {
	w.Helper()
	o := w.cli(runArgs...)
	require.Equal(w, 3, o.code, o.stderr)
	require.Empty(w, o.stdout)
	return o.stderr
}

func (w *workspace) generate(args ...string) string {
	w.Helper()
	o := w.cli(append([]string{"generate"}, args...)...)
	require.Zero(w, o.code, o.stderr)
	return o.stdout
}

// trained reports whether an attempt trained, and did not find that done.
func (o outcome) trained() bool {
	return strings.Contains(o.stderr, "Plant") && !strings.Contains(o.stderr, "already trained")
}
