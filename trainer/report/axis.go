package report

import (
	"fmt"
	"math"
	"slices"
)

// mostGaps is how many gaps an axis aims to have between its ticks.
const mostGaps = 6

type axis struct {
	Ticks []tick
	place func(value float64) float64
}

type tick struct {
	At    float64
	Label string
}

// countAxis runs across the plot, and has its ticks on whole numbers.
func countAxis(first, last int) axis {
	a := axis{place: scale(float64(first), float64(max(last, first+1)), plotLeft, plotRight)}
	gap := max(roundGap(float64(max(last-first, 1))), 1)
	for value := gap * math.Ceil(float64(first)/gap); value <= float64(last); value += gap {
		a.Ticks = append(a.Ticks, tick{a.place(value), fmt.Sprintf("%.0f", value)})
	}
	return a
}

// linearAxis runs up the plot from zero.
func linearAxis(values []float64) axis {
	highest := slices.Max(append(values, 0))
	if highest < 1e-9 {
		highest = 1
	}
	gap := roundGap(highest)
	gaps := math.Ceil(highest / gap)
	a := axis{place: scale(0, gaps*gap, plotBottom, plotTop)}
	for i := 0.0; i <= gaps; i++ {
		a.Ticks = append(a.Ticks, tick{a.place(i * gap), fmt.Sprintf("%.3g", i*gap)})
	}
	return a
}

// logAxis runs up the plot in powers of ten. Values with no logarithm get a tick of their own, below the others.
func logAxis(values []float64) axis {
	positive := slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return x <= 0 })
	low, high := 0.0, 1.0
	if len(positive) > 0 {
		low = math.Floor(math.Log10(slices.Min(positive)))
		high = max(math.Ceil(math.Log10(slices.Max(positive))), low+1)
	}
	gap := math.Ceil((high - low) / mostGaps)
	low = high - gap*math.Ceil((high-low)/gap)

	var a axis
	floor := low
	if len(positive) < len(values) {
		floor, a.Ticks = low-gap, []tick{{plotBottom, "≤ 0"}}
	}
	placePower := scale(floor, high, plotBottom, plotTop)
	a.place = func(value float64) float64 { return placePower(max(math.Log10(max(value, 0)), floor)) }
	for power := low; power <= high; power += gap {
		a.Ticks = append(a.Ticks, tick{placePower(power), fmt.Sprintf("%.4g", math.Pow10(int(power)))})
	}
	return a
}

// roundGap is 1, 2 or 5 times a power of ten.
func roundGap(span float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(span / mostGaps))))
	for _, factor := range []float64{1, 2, 5} {
		if span <= mostGaps*factor*power {
			return factor * power
		}
	}
	return 10 * power
}

// scale maps low and high to from and to, to a tenth of a pixel.
func scale(low, high, from, to float64) func(float64) float64 {
	return func(value float64) float64 { return math.Round(10*(from+(to-from)*(value-low)/(high-low))) / 10 }
}
