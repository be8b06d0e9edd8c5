package work

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/crypto/argon2"

	"quantmark.io/quantmark/trainer/badinput"
)

// StartAfresh ends the message of an error that only a new run can get past.
const StartAfresh = "set rerun to any new value to make a new run"

// ErrInputsChanged says that a spec's URIs or Secrets no longer give what its training began with.
var ErrInputsChanged = errors.New("the job's inputs have changed")

// Claim is what a spec resolved to.
type Claim struct {
	ModelRevision string `json:"modelRevision,omitempty"`
	ModelDigest   string `json:"modelDigest"`
	DataDigest    string `json:"dataDigest,omitempty"`
	// KeyCommitment is set where a signature's key chooses what is trained.
	KeyCommitment string `json:"keyCommitment,omitempty"`
}

type storedClaim struct {
	Claim
	Salt       string `json:"salt,omitempty"`
	SecretHash []byte `json:"secretHash,omitempty"`
}

// Claim binds the area to its first attempt's inputs, and refuses any others after that. secret may be empty.
func (a *Area) Claim(ctx context.Context, claim Claim, secret string) error {
	ours := storedClaim{Claim: claim}
	if secret != "" {
		ours.Salt = rand.Text()
		ours.SecretHash = hashSecret(secret, ours.Salt)
	}
	var first storedClaim
	if err := a.settle(ctx, "inputs.json", ours, &first); err != nil {
		return err
	}

	var changed string
	switch {
	case first.ModelRevision != claim.ModelRevision:
		changed = fmt.Sprintf("model.uri was at commit %s and is now at %s", first.ModelRevision, claim.ModelRevision)
	case first.ModelDigest != claim.ModelDigest:
		changed = "the files at model.uri differ"
	case first.DataDigest != claim.DataDigest:
		changed = "the data differs"
	case first.Salt != ours.Salt && !bytes.Equal(first.SecretHash, hashSecret(secret, first.Salt)):
		changed = "the phrase in the Secret differs"
	case first.KeyCommitment != claim.KeyCommitment:
		changed = keyDiffers
	default:
		return nil
	}
	return inputsChanged(changed)
}

const keyDiffers = "the key in the Secret differs"

// ClaimKey binds a run to the key of its first attempt. Other runs may sign the same training with other keys.
func (a *Area) ClaimKey(ctx context.Context, runID, commitment string) error {
	var first string
	if err := a.settle(ctx, "key-"+runID+".json", commitment, &first); err != nil || first == commitment {
		return err
	}
	return inputsChanged(keyDiffers)
}

func inputsChanged(changed string) error {
	return badinput.Errorf("%w since its first attempt: %s; %s", ErrInputsChanged, changed, StartAfresh)
}

// hashSecret is slow and salted, since a phrase can be guessed. The costs are those of RFC 9106 for little memory.
func hashSecret(secret, salt string) []byte {
	return argon2.IDKey([]byte(secret), []byte(salt), 3, 64<<10, 4, 32)
}
