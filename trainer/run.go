// Package trainer runs a WatermarkJob: it plants the mark, signs, proves and measures the saved files, and publishes
// them if they pass the gate. A run may be killed at any point and started again.
package trainer

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
	"quantmark.io/quantmark/trainer/work"
)

// Options say where a job runs. None of them changes what it makes.
type Options struct {
	Device     device.Kind
	SecretsDir string // holds <name>/<key> for each Secret
	ClaimsDir  string // holds a folder for each pvc:// claim
	Scratch    string // for downloads and unpublished artifacts; the default is the system's temporary folder
	Observe    func(Event)
}

// GCPercent suits a program that runs jobs. Its heap is mostly weights, which cost nothing to scan and are too large to
// let double.
const GCPercent = 5

// Event says what a run is doing.
type Event struct {
	Stage       string
	Step, Steps int64 // both 0 when the stage has nothing to count
	Bytes       bool  // the steps are bytes
	Detail      string
}

// The causes of bad input that have a reason of their own.
var (
	ErrInputsChanged = work.ErrInputsChanged
	ErrTooSmall      = errors.New("the job does not fit")
)

// run is what the stages have found so far, in their order.
type run struct {
	job *v1alpha1.WatermarkJob
	Options
	stage   string
	stages  []Stage
	closers []func()

	device       *device.Device
	scratch      string
	phrase       string
	key          *signature.Key // nil for a job with no signature
	challenges   []signature.Challenge
	storeOptions store.Options
	output       store.Store // the run's folder
	work         *work.Area

	source                       *weights.Folder
	leftOut                      []string
	architecture                 *arch.Architecture
	tokenizer                    *text.Tokenizer
	ordinary, evaluation, domain []corpus.Document
	inputs                       v1alpha1.Inputs
	rehearsal                    sync.WaitGroup

	original           *model.Model
	samples            *sample.Source
	trained            *work.State
	saved              artifacts
	originalPerplexity float64 // once a model has been held against it
	measured           *Measurement
	result             *Result // set by whichever stage finds that the run is over
}

type stage struct {
	name string
	do   func(ctx context.Context) error
}

// Run carries a job to its verdict. Missing the gate is a Result, and no error.
func Run(ctx context.Context, job *v1alpha1.WatermarkJob, options Options) (*Result, error) {
	r := &run{job: job, Options: options}
	defer r.close()
	err := r.through(ctx, stage{"Open", r.open}, stage{"Fetch", r.resolve}, stage{"Claim", r.claim})
	if err == nil && r.result == nil {
		err = r.through(ctx, r.remaining()...)
	}
	if device.IsOutOfMemory(err) {
		err = badinput.Errorf("%w; use a GPU with more memory", err)
	}
	return r.result, err
}

// remaining lists the stages that a claimed run still needs.
func (r *run) remaining() []stage {
	var training []stage
	switch {
	case !r.job.Spec.Trains():
	case r.measured != nil:
		training = []stage{{"Plant", r.fetchTrained}}
	default:
		training = []stage{{"Sample", r.sample}, {"Plant", r.plant}}
	}
	return append(training,
		stage{"Save", r.save}, stage{"Prove", r.prove}, stage{"Measure", r.measure}, stage{"Publish", r.publish})
}

func (r *run) through(ctx context.Context, stages ...stage) error {
	for _, s := range stages {
		began := time.Now()
		r.stage = s.name
		r.report(Event{})
		if err := s.do(ctx); err != nil || r.result != nil {
			return err
		}
		r.stages = append(r.stages, Stage{Name: s.name, Seconds: secondsSince(began)})
	}
	return nil
}

func secondsSince(t time.Time) float64 { return math.Round(time.Since(t).Seconds()*100) / 100 }

func (r *run) report(event Event) {
	if event.Stage = r.stage; r.Observe != nil {
		r.Observe(event)
	}
}

func (r *run) onClose(closer func()) { r.closers = append(r.closers, closer) }

func (r *run) close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
}
