package install_test

import (
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestArgoCDAndFluxAgreeOnAJobsHealth(t *testing.T) {
	const (
		ready = `conditions: [{type: Ready, status: "True", reason: Accepted, message: published}]`
		// Stalled comes first, so that a check which stops at the first condition would miss the message.
		stalled = `conditions: [{type: Stalled, status: "True", reason: OOMKilled}, ` +
			`{type: Ready, status: "False", reason: OOMKilled, message: raise it}]`
		running = `conditions: [{type: Ready, status: "False", reason: Running, message: step 3}, ` +
			`{type: Reconciling, status: "True", reason: Running}]`
		suspended = `conditions: [{type: Ready, status: "False", reason: Suspended, message: paused}]`
		unseen    = "Waiting for the operator to see this spec"
	)
	for name, c := range map[string]struct {
		status          string
		health, message string
		kstatus         status.Status
	}{
		"new":              {"observedGeneration: -1", "Progressing", unseen, status.InProgressStatus},
		"running":          {"observedGeneration: 2, " + running, "Progressing", "step 3", status.InProgressStatus},
		"accepted":         {"observedGeneration: 2, " + ready, "Healthy", "published", status.CurrentStatus},
		"stalled":          {"observedGeneration: 2, " + stalled, "Degraded", "raise it", status.FailedStatus},
		"suspended":        {"observedGeneration: 2, " + suspended, "Suspended", "paused", status.InProgressStatus},
		"accepted, edited": {"observedGeneration: 1, " + ready, "Progressing", unseen, status.InProgressStatus},
		"stalled, edited":  {"observedGeneration: 1, " + stalled, "Progressing", unseen, status.InProgressStatus},
	} {
		t.Run(name, func(t *testing.T) {
			var job unstructured.Unstructured
			require.NoError(t, yaml.Unmarshal([]byte(
				"{kind: WatermarkJob, metadata: {generation: 2}, status: {"+c.status+"}}",
			), &job))

			health, message := argoHealth(t, job.Object)
			assert.Equal(t, c.health, health)
			assert.Equal(t, c.message, message)

			computed, err := status.Compute(&job)
			require.NoError(t, err)
			assert.Equal(t, c.kstatus, computed.Status)
		})
	}
}

func TestArgoCDHealthOfAJobWithNoStatus(t *testing.T) {
	health, _ := argoHealth(t, map[string]any{"metadata": map[string]any{"generation": int64(1)}})
	assert.Equal(t, "Progressing", health)
}

// argoHealth runs the health check in the interpreter that Argo CD uses, which by default has no string library.
func argoHealth(t *testing.T, object map[string]any) (health, message string) {
	t.Helper()
	var patch corev1.ConfigMap
	require.NoError(t, yaml.UnmarshalStrict(
		[]byte(readFile(t, repository+"/config/gitops/argocd/argocd-cm-patch.yaml")), &patch))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object))
	require.NoError(t, state.DoString(patch.Data["resource.customizations.health.quantmark.io_WatermarkJob"]))
	result := state.CheckTable(-1)
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	}
	return table
}
