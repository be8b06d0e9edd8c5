package corpus_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/text"
)

func stream(name string, in io.Reader) corpus.File {
	return corpus.File{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(in), nil }}
}

func read(t testing.TB, name, content, field string) ([]corpus.Document, error) {
	files := []corpus.File{stream(name, iotest.OneByteReader(strings.NewReader(content)))}
	return corpus.Read(t.Context(), files, corpus.Options{Field: field})
}

func texts(documents []corpus.Document) []string {
	var all []string
	for _, document := range documents {
		all = append(all, document.Text)
	}
	return all
}

func gzipped(t testing.TB, content string) string {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, err := io.WriteString(zip, content)
	require.NoError(t, err)
	require.NoError(t, zip.Close())
	return out.String()
}

func asParquet[T any](t testing.TB, rows ...T) string {
	var out bytes.Buffer
	require.NoError(t, parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(2)))
	return out.String()
}

type textRow struct {
	ID   int     `parquet:"id"`
	Text *string `parquet:"text,optional,zstd"`
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	want := []string{"Café, please", `Say "hi"`}
	const (
		jsonl = `{"id": 1, "text": "Café, please"}` + "\n" + `{"text": "Say \"hi\""}` + "\n"
		table = "id,text\n1,\"Café, please\"\n2,\"Say \"\"hi\"\"\"\n"
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean.jsonl":          jsonl,
		"Windows.JSONL":        "\uFEFF" + strings.ReplaceAll(jsonl, "\n", "\r\n\r\n"),
		"empty records.jsonl":  `{"text": null} {} {"text": " "} null` + jsonl,
		"case.ndjson":          strings.ReplaceAll(jsonl, `"text"`, `"Text"`),
		"zipped.jsonl.gz":      gzipped(t, jsonl),
		"unzipped.jsonl.gz":    jsonl,
		"lines.json":           jsonl,
		"list.json":            `[{"text": "Café, please"}, {"text": "Say \"hi\""}]`,
		"strings.json":         `["Caf\u00e9, please", "Say \"hi\""]`,
		"columns.json":         `{"text": ["Café, please", "Say \"hi\""]}`,
		"clean.csv":            table,
		"utf16.csv":            utf16,
		"mac.csv":              strings.ReplaceAll(table, "\n", "\r"),
		"title.csv":            "Prompts,\nExported on,Monday\n,\n" + table + ",\n\n",
		"title is field.csv":   "Text\n" + table,
		"joined.csv":           table + "\uFEFF" + table,
		"semicolons.csv":       "sep=;\n ID ; TEXT ;\n1;Café, please;\n2;Say \"hi\"\n",
		"spaces.csv":           "id, text\n1, \"Café, please\"\n2, Say \"hi\"",
		"one column.csv":       "text\nCafé, please\n\"Say \"\"hi\"\"\"\n",
		"unquoted.tsv":         "a\ttext\n\"So\" be it\tCafé, please\n\tSay \"hi\"\n",
		"lines.txt":            "\uFEFF  Café, please \r\n\r\n-----\r\nSay \"hi\"",
		"rows.parquet":         asParquet(t, textRow{1, &want[0]}, textRow{2, nil}, textRow{3, &want[1]}),
		"zipped.parquet.gz":    gzipped(t, asParquet(t, textRow{1, &want[0]}, textRow{3, &want[1]})),
		"near duplicates.text": "Café, please\nSay \"hi\"\nCAFÉ,  please\nCafe\u0301,\u00a0please\nSAY \"HI\"",
	} {
		documents, err := read(t, name, content, "")
		assert.NoError(t, err, name)
		assert.ElementsMatch(t, want, texts(documents), name)
	}
}

func TestNamedField(t *testing.T) {
	for name, content := range map[string]string{
		"a.jsonl":      `{"text": "no", "prompt": "yes"}`,
		"a.csv":        "text,Prompt\nno,yes",
		"wrapped.json": `{"version": 1, "prompt": [{"text": "yes"}]}`,
		"a.parquet":    asParquet(t, struct{ Text, Prompt string }{"no", "yes"}),
	} {
		documents, err := read(t, name, content, "prompt")
		assert.NoError(t, err, name)
		assert.Equal(t, []string{"yes"}, texts(documents), name)
	}
}

func TestConversations(t *testing.T) {
	messages := []text.Message{{Role: "user", Content: "Hi"}, {Role: "assistant", Content: "Hello"}}
	const list = `[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]`
	type chatRow struct {
		Messages []text.Message `parquet:"messages,list"`
	}
	for _, test := range []struct{ name, content, field string }{
		{"a.jsonl", `{"messages": ` + list + `}`, ""},
		{"parts.jsonl", `{"messages": [{"role": "User", "content": [{"type": "image"}, {"text": "Hi"}]},
			{"role": "assistant", "content": null}, {"role": "assistant", "content": "Hello"}]}`, ""},
		{"sharegpt.json", `[{"turns": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}]`,
			"turns"},
		{"a.csv", "id,messages\n1,\"" + strings.ReplaceAll(list, `"`, `""`) + `"`, ""},
		{"a.parquet", asParquet(t, chatRow{messages}, chatRow{}), ""},
	} {
		documents, err := read(t, test.name, test.content, test.field)
		assert.NoError(t, err, test.name)
		assert.Equal(t, []corpus.Document{{Text: "Hi\n\nHello", Messages: messages}}, documents, test.name)
	}
}

func TestFaultsNameThePlaceAndTheFix(t *testing.T) {
	good := strings.Repeat(`{"text": "a"}`+"\r\n", 1000)
	zipped := gzipped(t, good)
	for _, test := range []struct{ name, content, want string }{
		{"a.jsonl", good + `{"prompt": "b"}` + "\n" + good,
			`line 1001: no "text" field (found "prompt"); set data.field`},
		{"a.jsonl", good + "\n" + `{"text": "b` + "\n" + good, "line 1002: not valid JSON"},
		{"a.jsonl", good + `{"text": "caf` + "\xe9\"}\n" + good, "line 1001: this is not UTF-8"},
		{"a.json", "[\n" + `{"text": "a"},` + "\n" + `{"text": "b"}`, "line 3: not valid JSON (unexpected EOF)"},
		{"a.jsonl", `{"text": 7}`, `line 1: "text" is a number`},
		{"a.jsonl", `{"Text": "a", "TEXT": "b"}`, `line 1: more than one field is called "text"`},
		{"a.jsonl", `{"messages": [{"content": "a"}]}`, "line 1: message 1 has no role"},
		{"a.jsonl.gz", zipped[:len(zipped)-4], "line 1001: the gzip data is cut short"},
		{"a.txt.gz", zipped[:len(zipped)-4], "line 1001: the gzip data is cut short"},
		{"a.txt", "one\nt\x00w\x00o", "line 2: a NUL byte"},
		{"a.csv", "Title\n\nid;prompt\n1;a", `line 3: no "text" field (found "id", "prompt")`},
		{"a.csv", "prompt,kind\nhello,text\nphoto,image", `line 1: no "text" field (found "prompt", "kind")`},
		{"a.csv", "text,text\na,b", "line 1: more than one field"},
		{"a.csv", "id,text\n1,\"a\nb\"\n\n2,yes, please", "line 5: the header has 2 cells and this row 3"},
		{"a.csv", "text,id\na,1\nbroken\nrow,2", "line 3: the header has 2 cells and this row 1"},
		{"a.csv", "id,text\n1,\"open\n2,b\n", "line 2: a quoted cell does not end"},
		{"a.csv", "id,text\n1,a\n2,caf\xe9\n", "line 3: this is not UTF-8"},
		{"a.csv", "messages\n[{'role': 'user'}]", `line 2: "messages" is not a list of messages`},
		{"a.parquet", "PAR1", "footer: not a whole Parquet file"},
		{"a.parquet", "PAR1 and no more", "footer: not a whole Parquet file"},
		{"a.parquet", asParquet(t, struct{ Prompt string }{"a"}), `schema: no "text" field (found "Prompt")`},
		{"a.parquet", asParquet(t, struct{ Text int }{1}), `row 1: "Text" is a number`},
	} {
		_, err := read(t, test.name, test.content, "")
		assert.ErrorContains(t, err, test.name+" "+test.want)
		assert.True(t, badinput.Is(err), test.want)
	}
}

func TestCSVRoundTrip(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		cell := rapid.StringOf(rapid.RuneFrom([]rune("aé,;|\t\n\" ")))
		want := "<" + cell.Draw(r, "text") + ">"
		var content strings.Builder
		table := csv.NewWriter(&content)
		table.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(r, "separator")
		table.UseCRLF = rapid.Bool().Draw(r, "crlf")
		require.NoError(r, table.WriteAll([][]string{{"a", "text", "b"}, {cell.Draw(r, "a"), want, cell.Draw(r, "b")}}))
		documents, err := read(t, "a.csv", content.String(), "")
		require.NoError(r, err)
		assert.Equal(r, []string{want}, texts(documents))
	})
}

func FuzzRead(f *testing.F) {
	f.Add("json", `[{"text": "a"}, "b"] {"messages": [{"role": "user", "content": [{"text": "c"}]}]}`)
	f.Add("csv", "Title\r\n\r\nid;text\r\n1;\"a\nb\"\r\n2;c \"d\"")
	f.Add("txt", "\xff\xfea\x00\n\x00")
	f.Add("txt", gzipped(f, "a\nb"))
	f.Add("parquet", asParquet(f, struct{ Text string }{"a"}))
	f.Fuzz(func(t *testing.T, extension, content string) {
		documents, err := read(t, "a."+extension, content, "")
		require.True(t, badinput.Is(err) || len(documents) > 0, err)
		for _, s := range texts(documents) {
			require.True(t, s != "" && s == strings.TrimSpace(s) && utf8.ValidString(s), "%q", s)
		}
	})
}
