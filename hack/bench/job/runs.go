package main

import (
	"slices"

	"quantmark.io/quantmark/hack/bench/job/race"
)

type runs []race.Run

// A figure is one number of a run.
type figure func(race.Run) float64

func seconds(r race.Run) float64 { return r.Seconds }
func peakMiB(r race.Run) float64 { return r.PeakBytes / (1 << 20) }
func steps(r race.Run) float64   { return float64(r.Steps) }
func wpr(r race.Run) float64     { return r.WPR }

func stage(name string) figure {
	return func(r race.Run) (seconds float64) {
		for _, stage := range r.Stages {
			if stage.Name == name {
				seconds += stage.Seconds
			}
		}
		return seconds
	}
}

func (all runs) where(passed bool) runs {
	return slices.DeleteFunc(slices.Clone(all), func(r race.Run) bool { return r.Passed != passed })
}

func (all runs) sorted(of figure) (values []float64) {
	for _, r := range all {
		values = append(values, of(r))
	}
	slices.Sort(values)
	return values
}

func (all runs) median(of figure) float64 {
	values := all.sorted(of)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
