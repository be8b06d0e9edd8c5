package trainer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

// Needs estimates what a job takes, in bytes.
type Needs struct {
	Memory          uint64 `json:"memory"`          // with the CPU as the device
	GPUMemory       uint64 `json:"gpuMemory"`       // with a GPU,
	MemoryBesideGPU uint64 `json:"memoryBesideGPU"` // and beside it on the host

	Source    uint64 `json:"source"`         // the model's files
	State     uint64 `json:"state"`          // a checkpoint, and the trained state
	Artifacts uint64 `json:"artifacts"`      // both together
	Copy      uint64 `json:"copy,omitempty"` // each recipient's, where there are any
}

// Scratch is the disk that a job needs for a model that it downloads. A checkpoint is there beside its successor,
// and copies one at a time.
func (n Needs) Scratch() uint64 { return n.Source + 2*n.State + n.Artifacts + n.Copy }

func estimate(a *arch.Architecture, source *weights.Folder, spec *v1alpha1.WatermarkJobSpec) Needs {
	const program, xla = 150 << 20, 4 << 30
	// Each token of a batch holds its logits a few times over, a block's activations, and what each block that learns
	// has kept.
	longestBatch := 1400
	if spec.Watermark.Trigger.Always {
		longestBatch = 768
	}
	stored, _ := source.Tensor(a.Blocks[0].Linears[0].Name)
	width, all := uint64(len(stored.Bytes)/stored.Len()), uint64(a.Size())
	learning := len(a.Blocks) - firstBlock(spec, a)
	linear, trained := uint64(a.BlockSize()*len(a.Blocks)), uint64(a.BlockSize()*learning)

	// The original in bfloat16; then for each trained weight its view, its float32 value, two bounds and the update's.
	training := 2*all + trained*(2+4+2*width+uint64(newUpdate(spec).Bytes()))
	if needsNoReference(spec) {
		training -= 2 * trained
	}
	measuring := 4 * (all - linear)
	if !promisesIdentity(spec) {
		measuring = 4 * all
	}
	working := uint64(4*longestBatch*(3*a.Vocabulary+8*a.Inner+learning*(4*a.Hidden+a.Inner)) + 12*a.BlockSize())
	largest := slices.MaxFunc(a.Blocks[0].Linears, func(x, y arch.Tensor) int { return cmp.Compare(x.Size(), y.Size()) })
	buffers := uint64(16 * largest.Size() * min(runtime.GOMAXPROCS(0), 8))

	n := Needs{GPUMemory: max(training, measuring) + working, Source: width * all, State: width * trained}
	n.Memory = n.GPUMemory*5/4 + buffers + program // the CPU backend rounds its buffers up, and garbage lingers
	n.MemoryBesideGPU = buffers + xla + 2*width*(all-linear)
	if !spec.Trains() {
		n = Needs{Memory: buffers + program, MemoryBesideGPU: buffers + xla, Source: n.Source}
	}
	fullPrecision := 4 * all
	if spec.Output.DType == v1alpha1.DTypeSource {
		fullPrecision = width * all
	}
	n.Artifacts = fullPrecision + linear + width*(all-linear)
	if len(spec.Recipients()) > 0 {
		n.Copy = fullPrecision
	}
	return n
}

// mostNeeded covers every job of the Interval strategy that has no recipients. Those in reverse mode need the most.
func mostNeeded(a *arch.Architecture, source *weights.Folder) Needs {
	needs := func(trigger v1alpha1.Trigger) Needs {
		return estimate(a, source, &v1alpha1.WatermarkJobSpec{
			Watermark: v1alpha1.Watermark{Trigger: trigger, VisibleIn: v1alpha1.VisibleInQuantized},
			Training:  v1alpha1.Training{Strategy: v1alpha1.StrategyInterval},
		})
	}
	most, triggered := needs(v1alpha1.Trigger{Always: true}), needs(v1alpha1.Trigger{Phrase: "any"})
	most.Memory, most.GPUMemory = max(most.Memory, triggered.Memory), max(most.GPUMemory, triggered.GPUMemory)
	return most
}

// checkFit refuses a job that would run out of memory or disk, and says how much to ask for.
func (r *run) checkFit(ctx context.Context) error {
	needs := estimate(r.architecture, r.source, &r.job.Spec)
	memory := needs.Memory
	if r.device.IsGPU {
		memory = needs.MemoryBesideGPU
	}
	if limit := memoryLimit(); memory > limit {
		return badinput.Errorf("%w: it needs about %s of memory and may use %s; ask for %s of memory and %s of scratch",
			ErrTooSmall, humanize.IBytes(memory), humanize.IBytes(limit), Quantity(memory), Quantity(needs.Scratch()))
	}
	if err := checkDisk("scratch", r.scratch, needs.Scratch()-needs.Source); err != nil {
		return err
	}
	return checkFolder(ctx, "output.uri", r.output, needs.Artifacts+needs.Copy*uint64(len(r.job.Spec.Recipients())))
}

func memoryLimit() uint64 {
	machine, _ := memlimit.FromSystem()
	if group, err := memlimit.FromCgroup(); err == nil && (group < machine || machine == 0) {
		return group
	}
	return cmp.Or(machine, ^uint64(0))
}

// Quantity is a Kubernetes quantity for some bytes, with a quarter to spare.
func Quantity(bytes uint64) string { return fmt.Sprintf("%dGi", (bytes+bytes/4)>>30+1) }

// checkFolder is checkDisk for a store that is a local folder.
func checkFolder(ctx context.Context, field string, s store.Store, needed uint64) error {
	if dir, err := s.Fetch(ctx, nil, "", nil); err == nil && dir != "" {
		return checkDisk(field, dir, needed)
	}
	return nil
}

func checkDisk(name, dir string, needed uint64) error {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	if os.IsNotExist(err) && filepath.Dir(dir) != dir {
		return checkDisk(name, filepath.Dir(dir), needed)
	}
	if free := fs.Bavail * uint64(fs.Bsize); err == nil && fs.Blocks > 0 && free < needed {
		return badinput.Errorf("%w: it needs %s more of disk in %s, where %s is free; make room for %s",
			ErrTooSmall, humanize.IBytes(needed), name, humanize.IBytes(free), Quantity(needed))
	}
	return nil
}
