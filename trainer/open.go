package trainer

import (
	"context"
	"fmt"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/work"
)

// open gets hold of all that a job names, and reads no model yet.
func (r *run) open(ctx context.Context) error {
	if err := r.refuseOverlaps(); err != nil {
		return err
	}
	if err := r.openForReading(ctx); err != nil {
		return err
	}
	area, err := store.Open(ctx, r.job.WorkURI()+"/"+r.job.PlantID(), r.storeOptions)
	if err != nil {
		return fmt.Errorf("output.workURI: %w", err)
	}
	if err := r.output.Probe(ctx); err != nil {
		return fmt.Errorf("output.uri: %w", err)
	}
	if err := area.Probe(ctx); err != nil {
		return fmt.Errorf("output.workURI: %w", err)
	}
	r.work = work.New(area, r.scratch)
	return nil
}

func (r *run) openForReading(ctx context.Context) (err error) {
	if err := r.readSecrets(); err != nil {
		return err
	}
	if r.output, err = store.Open(ctx, r.job.RunURI(), r.storeOptions); err != nil {
		return fmt.Errorf("output.uri: %w", err)
	}
	if !r.job.Spec.Trains() {
		r.spareGPU()
	}
	return r.openMachine()
}

// spareGPU is for work that runs no model. Starting a GPU is slow, and takes most of its memory.
func (r *run) spareGPU() {
	if r.Device == device.Auto {
		r.Device = device.CPU
	}
}

// openMachine takes the device and a scratch folder.
func (r *run) openMachine() (err error) {
	if r.device, err = device.Open(r.Device); err != nil {
		return badinput.Errorf("%w", err)
	}
	r.onClose(r.device.Close)
	r.report(Event{Detail: "running on " + r.device.Name})
	return r.openScratch()
}

func (r *run) refuseOverlaps() error {
	spec := &r.job.Spec
	written := [][2]string{{"output.uri", spec.Output.URI}, {"output.workURI", r.job.WorkURI()}}
	read := [][2]string{
		{"model.uri", spec.Model.URI}, {"data.uri", spec.Data.URI}, {"data.evalURI", spec.Data.EvalURI},
		{"watermark.trigger.domainURI", spec.Watermark.Trigger.DomainURI},
	}
	for i, a := range written {
		for _, b := range append(read, written[i+1:]...) {
			if b[1] != "" && store.Overlap(a[1], b[1]) {
				return badinput.Errorf("%s (%s) overlaps %s (%s); neither may lie inside the other", a[0], a[1], b[0], b[1])
			}
		}
	}
	return nil
}
