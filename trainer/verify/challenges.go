package verify

import (
	"context"
	"errors"
	"math"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/signature"
)

// ChallengeFinding is how an endpoint answered, on the API that did best.
type ChallengeFinding struct {
	API   API `json:"api"`
	Asked int `json:"asked"`
	Right int `json:"right"`
	Empty int `json:"empty"` // replies with no text
}

// Challenges puts the challenges to each of the endpoint's APIs until one matches. A base model answers them as
// completions and a chat model through its template, and nothing tells from outside which kind a suspect is.
// A challenge that gets no reply is an error, and never a wrong answer.
func Challenges(ctx context.Context, endpoint *Endpoint, challenges []signature.Challenge) (*Finding, error) {
	f := &Finding{Tries: len(endpoint.apis)}
	corrected := func(right int) float64 {
		return min(signature.ChallengeLog10P(right, len(challenges))+math.Log10(float64(f.Tries)), 0)
	}
	var refusals []error
	for _, api := range endpoint.apis {
		answers, err := ask(ctx, endpoint, api, challenges)
		if errors.Is(err, errNotOffered) && answers.Asked == 0 {
			refusals = append(refusals, err)
			f.note("Not tried: %v.", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		if best := f.Challenges; best == nil || answers.Right > best.Right ||
			answers.Right == best.Right && answers.Empty < best.Empty {
			f.Challenges, f.Log10P = answers, corrected(answers.Right)
		}
		if f.Log10P <= Log10Threshold {
			f.Verdict = Match
			return f, nil
		}
	}

	f.Verdict = Inconclusive
	switch {
	case f.Challenges == nil:
		return nil, badinput.Errorf("%w; check the URL, which usually ends in /v1, and --model", errors.Join(refusals...))
	case corrected(len(challenges)) > Log10Threshold:
		f.note("%d challenges are too few for a match, even if all are answered.", len(challenges))
	case f.Challenges.Empty > len(challenges)/2:
		f.note("Most replies were empty, as when a filter or a reasoning mode takes their place.")
	default:
		f.Verdict = NoMatch
	}
	return f, nil
}

func ask(ctx context.Context, endpoint *Endpoint, api API, challenges []signature.Challenge,
) (*ChallengeFinding, error) {
	answers := &ChallengeFinding{API: api}
	for _, challenge := range challenges {
		reply, err := endpoint.reply(ctx, api, challenge.Prompt)
		if err != nil {
			return answers, err
		}
		answers.Asked++
		if strings.TrimSpace(reply) == "" {
			answers.Empty++
		} else if signature.FirstAnswer(reply) == challenge.Answer {
			answers.Right++
		}
	}
	return answers, nil
}
