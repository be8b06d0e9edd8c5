package corpus

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"

	"quantmark.io/quantmark/trainer/text"
)

// Document is one text or one conversation.
type Document struct {
	Text     string         // never empty; for a conversation, its messages with a blank line between them
	Messages []text.Message // nil for a plain text
}

// Only the start of a document is kept: prompts are a few hundred tokens long, and a record can be a whole book.
const (
	// MaxCharacters is how much is kept of a text or a message, about 2,000 tokens of English. White space is not
	// counted, so that two texts which differ only in that are cut at the same word.
	MaxCharacters = 8000
	// MaxMessages is how much is kept of a conversation.
	MaxMessages = 16

	maxBytes = 8 * MaxCharacters // for a text that is mostly white space
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// tidy trims s, cuts it to length and gives it Unix line ends.
func tidy(s string) string {
	s = strings.TrimSpace(s)
	if len(s) > MaxCharacters {
		count := 0
		for at, r := range s {
			if !unicode.IsSpace(r) {
				count++
			}
			if count > MaxCharacters || at >= maxBytes {
				s = strings.TrimSpace(s[:at])
				break
			}
		}
	}
	if strings.Contains(s, "\r") {
		return lineEnds.Replace(s)
	}
	return s
}

func conversation(messages []text.Message) Document {
	var document Document
	var contents []string
	for _, message := range messages {
		if message.Content = tidy(message.Content); message.Content != "" && len(contents) < MaxMessages {
			message.Content = strings.Clone(message.Content) // or it would keep what was cut off alive
			document.Messages = append(document.Messages, message)
			contents = append(contents, message.Content)
		}
	}
	document.Text = strings.Join(contents, "\n\n")
	return document
}

// Digest is the SHA-256 of documents and their order, in hexadecimal.
func Digest(documents []Document) string {
	hash := sha256.New()
	for _, document := range documents {
		_, _ = fmt.Fprintf(hash, "%d:%s%d:", len(document.Text), document.Text, len(document.Messages))
		for _, m := range document.Messages {
			_, _ = fmt.Fprintf(hash, "%d:%s%d:%s", len(m.Role), m.Role, len(m.Content), m.Content)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}
