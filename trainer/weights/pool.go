package weights

import "sync"

var buffers = sync.Pool{New: func() any { return new([]float32) }}

// Borrow lends room for so many values, for a copy of a layer that is needed only until a device has its own. Fresh
// memory would take longer to map than to fill.
func Borrow(values int) *[]float32 {
	buffer := buffers.Get().(*[]float32)
	sized(buffer, values)
	return buffer
}

// Return takes back what Borrow lent.
func Return(buffer *[]float32) { buffers.Put(buffer) }
