package weights

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// scratch holds the buffers that one worker reuses from task to task.
type scratch struct {
	values, other, scales []float32
	codes                 []int8
}

// sized gives *buffer the length n, and replaces it only if it is too small. Its content is arbitrary.
func sized[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// inParallel runs the tasks 0 to count-1, starting them in that order, and stops at the first error.
func inParallel(ctx context.Context, workers, count int, task func(context.Context, *scratch, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var started atomic.Int64
	for range min(workers, count) {
		group.Go(func() error {
			var s scratch
			for ctx.Err() == nil {
				i := int(started.Add(1)) - 1
				if i >= count {
					return nil
				}
				if err := task(ctx, &s, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
