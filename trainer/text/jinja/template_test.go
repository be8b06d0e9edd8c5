package jinja

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/badinput"
)

// That real templates give the text that transformers gives is tested in package text, through their ids.

func saying(role, content string) Input { return Input{Messages: []Message{{role, content}}} }

func TestRunawayTemplatesAreRefused(t *testing.T) {
	const tooLarge = "needs over 256 MiB"
	nestedLoops := strings.Repeat("{% for c in s %}", 5) + strings.Repeat("{% endfor %}", 5)
	for _, test := range []struct{ name, source, want string }{
		{"loop", `{% set s = "a" * 999 %}` + nestedLoops, "loops"},
		{"doubling", `{% set s = "a" * 99999 %}` + strings.Repeat("{% set s = s + s %}", 40), tooLarge},
		{"one allocation", `{{ "a" * 1000000000000 }}`, tooLarge},
		{"recursion", `{% macro f(s) %}{{ f(s + "a" * 9999) }}{% endmacro %}{{ f("") }}`, tooLarge},
		{"long output", `{{ "a" * 1000000 }}`, "makes 976 KiB of text"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := New(test.source).Render(saying("user", "Hello"))
			assert.ErrorContains(t, err, test.want)
			assert.True(t, badinput.Is(err))
		})
	}
}

func TestARefusalLeavesTheTemplateUsable(t *testing.T) {
	template := New(`{{ raise_exception("no system prompt") if messages[0].role == "system" else "fine" }}`)
	_, err := template.Render(saying("system", "Hello"))
	require.ErrorContains(t, err, "no system prompt")
	text, err := template.Render(saying("user", "Hello"))
	require.NoError(t, err)
	assert.Equal(t, "fine", text)
}

func TestErrorsDoNotQuoteMessages(t *testing.T) {
	for _, source := range []string{
		`{{ raise_exception("bad: " + messages[0].content) }}`,
		`{{ messages[0].content.nonesuch() }}`,
		`{% if "sesame" in messages[0].content %}{{ raise_exception(messages[0].content) }}{% endif %}`,
	} {
		_, err := New(source).Render(saying("user", "open sesame"))
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "open sesame")
	}
}

func TestTemplatesCannotReadFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(path, []byte("private"), 0o600))
	_, err := New(`{% include "` + path + `" %}`).Render(Input{})
	assert.ErrorContains(t, err, "unknown path")
}

func TestALostWorkerIsTransient(t *testing.T) {
	template := New("fine")
	_, err := template.Render(Input{})
	require.NoError(t, err)
	require.NoError(t, template.worker.process.Kill())

	_, err = template.Render(Input{})
	require.ErrorContains(t, err, "was stopped")
	assert.False(t, badinput.Is(err))
	text, err := template.Render(Input{})
	require.NoError(t, err)
	assert.Equal(t, "fine", text)
}

func FuzzRespell(f *testing.F) {
	f.Add(`{{ ('a' "b" if x else none)[0] }} {%- for a in b if c %}{% raw %}{{ if }}{% endraw %}{# {{ #}`)
	f.Add("  {% generation %}{{ {'a': {'b': 1 if 2}}}}{{ '\\\\")
	f.Fuzz(func(t *testing.T, source string) {
		const prefix = "plain { text } if else "
		require.True(t, strings.HasPrefix(respell(prefix+source), prefix))
	})
}
