package signature

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
)

// MostChallenges is the most that a Record may commit to.
const MostChallenges = 256

// ErrWrongKey says that a Record was made with another key.
var ErrWrongKey = errors.New("this is not the key that the run was signed with")

// Source is the model that was signed.
type Source struct {
	URI      string `json:"uri"`
	Revision string `json:"revision,omitempty"`
	Digest   string `json:"digest"`
}

// Record is what a verifier needs beside the key, and is the signature field of result.json. It reveals nothing of
// the key or the challenges. It does name the recipients, which Commitment alone does not.
type Record struct {
	FormatVersion int `json:"formatVersion"`
	// KeyCommitment tells a wrong key from a record that was edited.
	KeyCommitment string   `json:"keyCommitment"`
	Source        Source   `json:"source"`
	Recipients    []string `json:"recipients"`
	Challenges    int      `json:"challenges"`
	// Commitment binds the key, the source's digest, the recipients and the challenges. Published with a release, it
	// shows later that none of them was chosen to fit a suspect.
	Commitment string `json:"commitment"`
}

// Commitment names the key and reveals nothing of it.
func (k Key) Commitment() string { return hex.EncodeToString(k.derive("key")) }

// Commit makes the record of a release.
func (k Key) Commit(source Source, recipients []string, challenges int) Record {
	recipients = Recipients(recipients)
	fields := append([]string{"commitment", source.Digest, strconv.Itoa(len(recipients))}, recipients...)
	for _, c := range k.Challenges(challenges) {
		fields = append(fields, c.Prompt, c.Answer)
	}
	return Record{
		FormatVersion: Version, KeyCommitment: k.Commitment(), Source: source, Recipients: recipients,
		Challenges: challenges, Commitment: hex.EncodeToString(k.derive(fields...)),
	}
}

// Check is nil if the record was made with this key, and still says what it committed to.
func (r Record) Check(k Key) error {
	switch {
	case r.FormatVersion != Version:
		return fmt.Errorf("the signature has format %d, and this Quantmark reads format %d", r.FormatVersion, Version)
	case r.KeyCommitment != k.Commitment():
		return ErrWrongKey
	case r.Challenges < 0 || r.Challenges > MostChallenges ||
		r.Commitment != k.Commit(r.Source, r.Recipients, r.Challenges).Commitment:
		return errors.New("the signature's source, recipients or challenges are not those that it committed to")
	}
	return nil
}
