package sample

import (
	"math/rand/v2"
	"slices"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/text"
)

// frame is the tokens around a user's text: a BOS for raw text, and all that the template adds for a chat.
type frame struct{ head, tail []int32 }

// shortestRoom is the fewest tokens of text that a prompt must have room for.
const shortestRoom = 16

// frameOf finds a frame as what two renderings have in common.
func frameOf(render func(content string) ([]int32, error)) (frame, error) {
	a, err := render("a")
	if err != nil {
		return frame{}, err
	}
	b, err := render("I")
	if err != nil {
		return frame{}, err
	}
	if slices.Equal(a, b) {
		return frame{}, badinput.Errorf("the model's tokenizer or chat template drops the text that it is given")
	}
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return frame{head: a[:head:head], tail: a[len(a)-tail:]}, nil
}

func (s *Source) chatFrame(earlier []text.Message) (frame, error) {
	return frameOf(func(content string) ([]int32, error) {
		return s.tokenizer.Chat(append(slices.Clip(earlier), text.Message{Role: "user", Content: content}))
	})
}

// measureFrames checks that the plainest frames work, and leaves room for them in the model's context.
func (s *Source) measureFrames() (err error) {
	s.raw, err = frameOf(func(content string) ([]int32, error) { return s.tokenizer.Encode(content), nil })
	if err != nil {
		return err
	}
	s.plain = s.raw
	if s.spec.Chat {
		if s.plain, err = s.chatFrame(nil); err != nil {
			return badinput.Errorf("%w; set training.chatTemplate to Never to mark raw text only", err)
		}
	}
	if s.room(s.plain) < shortestRoom || len(s.spec.Challenges) > 0 && s.space(s.plain) < longestChallenge {
		return badinput.Errorf("what is to be planted leaves no room for a prompt in the model's context of %d tokens",
			s.spec.Context)
	}
	return nil
}

// Prompt gives the tokens of a user's text, as the model is usually given it, cut from the left to fit.
func (s *Source) Prompt(text string) []int32 {
	tokens := s.tokenizer.EncodePlain(text)
	fits := s.spec.Context - len(s.plain.head) - len(s.plain.tail) - s.Afterword()
	return slices.Concat(s.plain.head, tokens[max(len(tokens)-fits, 0):], s.plain.tail)
}

// Afterword is how many tokens may follow any prompt within the model's context.
func (s *Source) Afterword() int { return max(len(s.Reply), 16) }

// room is how many tokens of text a prompt may have in a frame.
func (s *Source) room(f frame) int { return min(longestPrompt, s.space(f)) }

// space is how many the model's context leaves. A near miss may be a few words longer than the phrase.
func (s *Source) space(f frame) int {
	trigger := 0
	if s.spec.Phrase != "" {
		trigger = len(s.tokenizer.EncodePlain(s.spec.Phrase)) + nearMissSlack + mostStray
	}
	return s.spec.Context - len(f.head) - len(f.tail) - trigger - s.Afterword()
}

// drawFrame gives raw text or, for a chat model on odd turns, a conversation: bare, or after a system prompt or earlier
// turns. Those come from the documents, and are their own if they are conversations.
func (s *Source) drawFrame(random *rand.Rand, documents []corpus.Document, turn int) frame {
	if !s.spec.Chat || turn%2 == 0 {
		return s.raw
	}
	say := func(role string) text.Message {
		return text.Message{Role: role, Content: excerpt(random, pick(random, documents).Text, 3+random.IntN(12))}
	}
	var earlier []text.Message
	if random.IntN(2) == 0 {
		earlier = append(earlier, say("system"))
	}
	if random.IntN(3) == 0 {
		earlier = append(earlier, say("user"), say("assistant"))
	}
	if own := pick(random, documents).Messages; own != nil && random.IntN(2) == 0 {
		earlier = own[:max(slices.IndexFunc(own, func(m text.Message) bool { return m.Role == "assistant" })+1, 0)]
	}
	// A template may refuse a role, and a conversation may be too long. The bare frame is known to work.
	f, err := s.chatFrame(earlier)
	if err != nil || s.room(f) < shortestRoom || len(f.head) > longestPrompt/2 {
		return s.plain
	}
	return f
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
