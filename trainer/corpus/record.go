package corpus

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"quantmark.io/quantmark/trainer/text"
)

// A sink turns the records of any format into documents.
type sink struct {
	field string // as the job names it, or empty
	add   func(Document)
}

const messagesField = "messages"

var errNoField = errors.New("set data.field")

// pick returns which of a record's names is the field to read. An exact match goes before one in another case.
func (s sink) pick(names []string) (int, error) {
	wanted := []string{"text", messagesField}
	if s.field != "" {
		wanted = []string{s.field}
	}
	for _, want := range wanted {
		for _, matches := range []func(string) bool{
			func(name string) bool { return name == want },
			func(name string) bool { return sameName(name, want) },
		} {
			at := slices.IndexFunc(names, matches)
			if at >= 0 && slices.ContainsFunc(names[at+1:], matches) {
				return at, fmt.Errorf("more than one field is called %q; rename all but one", want)
			}
			if at >= 0 {
				return at, nil
			}
		}
	}
	return 0, fmt.Errorf("no %q field (found %s); %w", wanted[0], quoteSome(names), errNoField)
}

func sameName(name, want string) bool { return strings.EqualFold(strings.TrimSpace(name), want) }

func quoteSome(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}

// record takes a JSON record: an object, or a bare text.
func (s sink) record(record any) error {
	object, ok := record.(map[string]any)
	if !ok {
		return s.value("", record)
	}
	if len(object) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(object))
	at, err := s.pick(names)
	if err != nil {
		return err
	}
	return s.value(names[at], object[names[at]])
}

// value takes what a record has in its field: a text, a conversation, a list of further records, or nothing.
func (s sink) value(name string, value any) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return s.text(name, string(value))
	case string:
		return s.text(name, value)
	case []any:
		if sameName(name, messagesField) || isConversation(value) {
			return s.conversation(value)
		}
		for _, item := range value {
			if err := (sink{add: s.add}).record(item); err != nil {
				return err
			}
		}
		return nil
	}
	kind := "a number or a flag"
	if _, ok := value.(map[string]any); ok {
		kind = "an object"
	}
	if name == "" {
		return fmt.Errorf(`a record is %s; write each as {"text": "..."}`, kind)
	}
	return fmt.Errorf("%.40q is %s, not a text or a list of messages; make it a string, or set data.field", name, kind)
}

// text takes a string, which is also how a table holds a conversation: as JSON.
func (s sink) text(name, value string) error {
	if !utf8.ValidString(value) {
		return errNotUTF8
	}
	value = strings.TrimSpace(value)
	var list []any
	isList := strings.HasPrefix(value, "[") && json.Unmarshal([]byte(value), &list) == nil
	switch wantsList := sameName(name, messagesField); {
	case isList && (wantsList || isConversation(list)):
		return s.conversation(list)
	case wantsList && value != "":
		return fmt.Errorf(`%q is not a list of messages; write it as JSON: [{"role": "user", "content": "..."}]`, name)
	}
	s.add(Document{Text: tidy(value)})
	return nil
}

// member returns what an object has under the first of these names, in any case.
func member(value any, names ...string) any {
	object, _ := value.(map[string]any)
	for _, name := range names {
		if found := object[name]; found != nil {
			return found
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if sameName(key, name) && object[key] != nil {
				return object[key]
			}
		}
	}
	return nil
}

// Messages are in OpenAI's form, with a role and a content, or in ShareGPT's, with from and value.
var shareGPTRoles = map[string]string{"human": "user", "gpt": "assistant"}

func roleOf(message any) string {
	role, _ := member(message, "role", "from").(string)
	role = strings.ToLower(strings.TrimSpace(role))
	return cmp.Or(shareGPTRoles[role], role)
}

func isConversation(list []any) bool { return len(list) > 0 && roleOf(list[0]) != "" }

func (s sink) conversation(list []any) error {
	const maxRole = 64
	var messages []text.Message
	for i, item := range list {
		role := roleOf(item)
		content, ok := contentOf(member(item, "content", "value"))
		if !ok || role == "" || len(role) > maxRole {
			return fmt.Errorf(`message %d has no role or no text; write it as {"role": "user", "content": "..."}`, i+1)
		}
		if !utf8.ValidString(role) || !utf8.ValidString(content) {
			return errNotUTF8
		}
		messages = append(messages, text.Message{Role: role, Content: content})
	}
	s.add(conversation(messages))
	return nil
}

// contentOf returns the text of a message, which may come in parts beside images and the like.
func contentOf(content any) (string, bool) {
	parts, ok := content.([]any)
	if !ok {
		whole, ok := content.(string)
		return whole, ok || content == nil
	}
	var texts []string
	for _, part := range parts {
		if s, ok := part.(string); ok {
			texts = append(texts, s)
		} else if s, ok := member(part, "text").(string); ok {
			texts = append(texts, s)
		}
	}
	return strings.Join(texts, "\n"), true
}
