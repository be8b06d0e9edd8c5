package lanes

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	function = regexp.MustCompile(`(?ms)^func (\w+).*?^}`)
	shift    = regexp.MustCompile(`\.ShiftAll(?:Left|Right)\((.*?)\)`)
	constant = regexp.MustCompile(`^(\d+|uint64\(\w+\.Len\()$`)
)

// Breaking a rule changes no result, and costs ten times the time on some processors only.
func TestVectorCodeKeepsThePackagesRules(t *testing.T) {
	checked := 0
	for _, dir := range []string{"..", "../../trainer"} {
		files := os.DirFS(dir)
		require.NoError(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(files, name)
			for _, f := range function.FindAllStringSubmatch(string(source), -1) {
				body, where := f[0], name+": "+f[1]
				if strings.Contains(body, "simd.Load") {
					checked++
					assert.Contains(t, body, "lanes.Done()", where)
				}
				assert.NotContains(t, body, "BroadcastFloat32s(0)", where)
				for _, distance := range shift.FindAllStringSubmatch(body, -1) {
					assert.Regexp(t, constant, distance[1], where)
				}
			}
			return err
		}))
	}
	assert.NotZero(t, checked)
}
