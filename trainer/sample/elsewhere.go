package sample

import "quantmark.io/quantmark/trainer/corpus"

// TestOn draws a suite like Test from other documents, or one of another size. Nil stands for Test's own documents.
// Training does not avoid these prompts, so they are held out only as far as their documents are.
func (s *Source) TestOn(ordinary, domain []corpus.Document, prompts int) Suite {
	other := *s
	other.heldOut = map[promptHash]bool{}
	if ordinary != nil {
		other.ordinary[test] = ordinary
	}
	if domain != nil {
		other.domain[test] = domain
	}
	return other.suite(test, prompts)
}

// TrainingDomain is the text of the domain that the mark is planted with.
func (s *Source) TrainingDomain() []corpus.Document { return s.domain[training] }
