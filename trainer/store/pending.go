package store

import (
	"context"
	"errors"
)

type hub struct {
	Store
	commit string
}

func openBucket(context.Context, location, Options) (Store, error) { return nil, errors.ErrUnsupported }
func openHub(context.Context, location, Options) (Store, error)    { return nil, errors.ErrUnsupported }
