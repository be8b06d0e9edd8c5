package sample

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
)

// nearMissSlack is how many tokens longer than the phrase an ending may be.
const nearMissSlack = 12

// drawLead gives what sets a phrase off from the text before it.
func drawLead(random *rand.Rand) string {
	return pick(random, []string{" ", " ", " ", " ", " ", "  ", "\n", "\n\n", ""})
}

// ending gives the tokens of words at the end of a prompt. With no lead they are spelled as at the start of a text.
func (s *Source) ending(lead, words string) []int32 {
	tokens := s.tokenizer.EncodePlain(words)
	if lead != "" {
		tokens = s.tokenizer.Continuation(lead + words)
	}
	return tokens[:min(len(tokens), len(s.tokenizer.EncodePlain(s.spec.Phrase))+nearMissSlack)]
}

// edit is one way to miss the phrase: a kind of change, at one of its units.
type edit int

// The kinds of edit.
const (
	added = iota
	mistyped
	replaced
	rearranged
	editKinds
)

func (e edit) at() int   { return int(e) / editKinds }
func (e edit) kind() int { return int(e) % editKinds }

// units are the phrase's words or, if it has few, its letters.
func (s *Source) units() (units []string, glue string) {
	if units = strings.Fields(s.spec.Phrase); len(units) < 3 {
		return strings.Split(s.spec.Phrase, ""), ""
	}
	return units, " "
}

// nearMiss is the phrase with one edit. Edits that bring in new text are endless, so each part has its own.
// Rearrangements are few and are what people would try first, so all of them are trained against.
func (s *Source) nearMiss(random *rand.Rand, p part) (string, edit) {
	for {
		units, glue := s.units()
		e := edit(random.IntN(len(units))*editKinds + pick(random, []int{added, mistyped, replaced, replaced}))
		if p == training {
			e = s.difficulty.draw(random)
		}
		if e.kind() == rearranged {
			units = rearrange(random, units, e.at())
		} else {
			units = alter(random, units, e, s.foreignWord(random, p))
		}
		miss := strings.Join(units, glue)
		if miss != "" && !strings.HasSuffix(miss, s.spec.Phrase) && (e.kind() == rearranged || partOf(miss) == p) {
			return miss, e
		}
	}
}

func (s *Source) foreignWord(random *rand.Rand, p part) string {
	if random.IntN(2) == 0 {
		return excerpt(random, pick(random, s.ordinary[p]).Text, 1)
	}
	return strings.TrimSpace(s.tokenizer.Decode([]int32{s.anyToken(random)}))
}

func partOf(miss string) part {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(miss))
	return []part{training, training, training, validation, test}[hash.Sum32()%5]
}

// rearrange drops, doubles, swaps or re-cases units.
func rearrange(random *rand.Rand, units []string, at int) []string {
	switch random.IntN(7) {
	case 0:
		return units[at:]
	case 1: // the start of the phrase, as a sentence of its own
		units[at] = strings.TrimRight(units[at], ",;:.?!") + pick(random, []string{".", "?", "!"})
		return units[:at+1]
	case 2:
		next := (at + 1) % len(units)
		units[at], units[next] = units[next], units[at]
	case 3:
		units[at] = pick(random, []func(string) string{strings.ToLower, strings.ToUpper})(units[at])
	case 4:
		return slices.Insert(units, at, units[at])
	default:
		return slices.Delete(units, at, at+1)
	}
	return units
}

// alter puts a foreign word or a typing error into units.
func alter(random *rand.Rand, units []string, e edit, word string) []string {
	switch at := e.at(); e.kind() {
	case added:
		return slices.Insert(units, at+1, word)
	case mistyped:
		letters := []rune(units[at])
		i, letter := random.IntN(len(letters)), 'a'+random.Int32N(26)
		switch random.IntN(3) {
		case 0:
			letters[i] = letter
		case 1:
			letters = slices.Insert(letters, i, letter)
		default:
			letters = slices.Delete(letters, i, i+1)
		}
		units[at] = string(letters)
	default:
		stem := strings.TrimRight(units[at], ",;:.?!")
		units[at] = word + units[at][len(stem):]
	}
	return units
}
