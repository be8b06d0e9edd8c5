// Package work keeps a training's private records: the inputs that it claimed, its checkpoint, its trained state and
// what was measured on that. All but the checkpoint are written once, by conditional writes, so attempts that race or
// follow each other agree on them.
package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/store"
)

// formatVersion is that of every record in a work area.
const formatVersion = 1

// Area is the folder of one plant id.
type Area struct {
	store   store.Store
	scratch string
}

// New returns the area in s. It keeps local copies under scratch.
func New(s store.Store, scratch string) *Area { return &Area{store: s, scratch: scratch} }

// Sweep removes what killed attempts left half written.
func (a *Area) Sweep(ctx context.Context) error { return a.store.Sweep(ctx, "") }

// Measurement reads what an earlier attempt at a run measured, if one did.
func (a *Area) Measurement(ctx context.Context, runID string, into any) (found bool, err error) {
	err = a.read(ctx, measurementName(runID), into)
	if errors.Is(err, store.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// KeepMeasurement stores a run's measurement unless it has one, and fills kept with whichever stands.
func (a *Area) KeepMeasurement(ctx context.Context, runID string, measurement, kept any) error {
	return a.settle(ctx, measurementName(runID), measurement, kept)
}

func measurementName(runID string) string { return "measured-" + runID + ".json" }

// record wraps whatever is stored as JSON.
type record struct {
	FormatVersion int `json:"formatVersion"`
	Content       any `json:"content"`
}

func encode(content any) ([]byte, error) {
	return json.Marshal(record{FormatVersion: formatVersion, Content: content})
}

func (a *Area) decode(name string, data []byte, into any) error {
	stored := record{Content: into}
	err := json.Unmarshal(data, &stored)
	if stored.FormatVersion > formatVersion {
		return badinput.Errorf("%s has format %d, which needs a newer Quantmark", a.store.URI(name), stored.FormatVersion)
	}
	if err != nil {
		return a.damaged(name, err)
	}
	return nil
}

func (a *Area) damaged(name string, cause error) error {
	return badinput.Errorf("%s is damaged: %w; %s", a.store.URI(name), cause, StartAfresh)
}

func (a *Area) read(ctx context.Context, name string, into any) error {
	data, err := store.ReadAll(ctx, a.store, name)
	if err != nil {
		return err
	}
	return a.decode(name, data, into)
}

// settle writes content unless name exists, and reads whichever stands into kept.
func (a *Area) settle(ctx context.Context, name string, content, kept any) error {
	data, err := encode(content)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", name, err)
	}
	switch err := a.store.Create(ctx, name, store.Bytes(data)); {
	case errors.Is(err, store.ErrExists):
		return a.read(ctx, name, kept)
	case err != nil:
		return err
	}
	return a.decode(name, data, kept)
}
