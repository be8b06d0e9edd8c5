// Package manual reads the examples out of the pages under docs/, so that tests run the very text that people copy.
package manual

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Blocks returns the fenced blocks in one language between a heading and the next. There must be at least one.
func Blocks(t testing.TB, page, heading, language string) []string {
	t.Helper()
	text, err := os.ReadFile(page)
	require.NoError(t, err)

	var blocks []string
	var section string
	for i, part := range strings.Split(string(text), "```") {
		if isProse := i%2 == 0; isProse {
			for line := range strings.Lines(part) {
				if strings.HasPrefix(line, "#") {
					section = strings.Trim(line, "# \r\n")
				}
			}
		} else if fence, block, _ := strings.Cut(part, "\n"); section == heading && fence == language {
			blocks = append(blocks, block)
		}
	}
	require.NotEmpty(t, blocks, "%s has no %s block under %q", page, language, heading)
	return blocks
}
