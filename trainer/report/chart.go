package report

import (
	"fmt"
	"math"
	"slices"
)

// Series is a named line of a chart. A value that is not finite is left out.
type Series struct {
	Name   string
	Values []float64
}

// ShiftChart draws the paper's Figure 3 as a standalone SVG. Each series has one value a block, in int8 steps.
func ShiftChart(title string, series ...Series) ([]byte, error) {
	return execute("chart.svg", shiftChart(title, series))
}

// The plot's edges in chart.svg, which is about as wide as a phone so that its text stays legible on one.
const (
	plotLeft, plotRight = 48, 388
	plotTop, plotBottom = 48, 208
	legendTop           = 260
	legendRow           = 18

	mostDots = 48 // on one line: more would run together
)

// The colours stand out on white and on near black. The dashes tell lines apart in print, and where they coincide.
var (
	colours = []string{"#2f7fe0", "#d9640d", "#16966b", "#b25bd1", "#d9486e", "#7d8590"}
	dashes  = []string{"none", "7 4", "2 4", "10 4 2 4", "14 6"}
)

type chart struct {
	Title, XTitle, YTitle string
	X, Y                  axis
	Lines                 []line
}

type line struct {
	Name, Summary string
	Colour, Dash  string
	Points        []point
	LegendY       int
}

type point struct{ X, Y float64 }

func shiftChart(title string, series []Series) chart {
	blocks := 0
	for _, s := range series {
		blocks = max(blocks, len(s.Values))
	}
	c := chart{
		Title: title, XTitle: "block", YTitle: "mean shift, in int8 steps",
		X: countAxis(0, blocks-1), Y: linearAxis(finiteValues(series...)),
	}
	for _, s := range series {
		summary := "no blocks"
		if values := finiteValues(s); len(values) > 0 {
			summary = fmt.Sprintf("%.3g to %.3g", slices.Min(values), slices.Max(values))
			if slices.Min(values) == slices.Max(values) {
				summary = fmt.Sprintf("%.3g in every block", values[0])
			}
		}
		c.add(s, 0, summary)
	}
	return c
}

// lossChart sets the phases end to end.
func lossChart(title string, phases []Series) chart {
	steps := 0
	for _, phase := range phases {
		steps += len(phase.Values)
	}
	c := chart{
		Title: title, XTitle: "step", YTitle: "loss, on a log scale",
		X: countAxis(1, steps), Y: logAxis(finiteValues(phases...)),
	}
	first := 1
	for _, phase := range phases {
		summary, last := "no steps", first+len(phase.Values)-1
		if len(phase.Values) > 0 {
			summary = fmt.Sprintf("%.3g at step %d", phase.Values[len(phase.Values)-1], last)
		}
		c.add(phase, first, summary)
		first = last + 1
	}
	return c
}

func (c *chart) add(s Series, first int, summary string) {
	n := len(c.Lines)
	l := line{
		Name: s.Name, Summary: summary,
		Colour: colours[n%len(colours)], Dash: dashes[n%len(dashes)], LegendY: legendTop + n*legendRow,
	}
	for i, value := range s.Values {
		if isFinite(value) {
			l.Points = append(l.Points, point{c.X.place(float64(first + i)), c.Y.place(value)})
		}
	}
	c.Lines = append(c.Lines, l)
}

// Height leaves room for the legend.
func (c chart) Height() int { return legendTop + len(c.Lines)*legendRow }

// Dots are the points that are drawn one by one.
func (l line) Dots() []point {
	if len(l.Points) > mostDots {
		return nil
	}
	return l.Points
}

func finiteValues(series ...Series) (values []float64) {
	for _, s := range series {
		values = append(values, s.Values...)
	}
	return slices.DeleteFunc(values, func(x float64) bool { return !isFinite(x) })
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
