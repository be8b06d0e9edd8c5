package report

import (
	"encoding/xml"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func labels(a axis) (labels []string) {
	for _, tick := range a.Ticks {
		labels = append(labels, tick.Label)
	}
	return labels
}

func TestShiftsLieOnTheirTicks(t *testing.T) {
	c := shiftChart("", []Series{{"a", []float64{0, 0.1, 0.25}}})
	require.Equal(t, []string{"0", "1", "2"}, labels(c.X))
	require.Equal(t, []string{"0", "0.05", "0.1", "0.15", "0.2", "0.25"}, labels(c.Y))
	assert.Equal(t, []point{{plotLeft, plotBottom}, {c.X.Ticks[1].At, c.Y.Ticks[2].At}, {plotRight, plotTop}},
		c.Lines[0].Points)
}

func TestLossesFollowEachOtherOnALogScale(t *testing.T) {
	c := lossChart("", []Series{{"a", []float64{10, 1}}, {"b", nil}, {"c", []float64{0.1, 0, -1e-7}}})
	require.Equal(t, []string{"1", "2", "3", "4", "5"}, labels(c.X))
	require.Equal(t, []string{"≤ 0", "0.1", "1", "10"}, labels(c.Y))
	at := func(step, tick int) point { return point{c.X.Ticks[step-1].At, c.Y.Ticks[tick].At} }
	assert.Equal(t, []point{at(1, 3), at(2, 2)}, c.Lines[0].Points)
	assert.Equal(t, "no steps", c.Lines[1].Summary)
	assert.Equal(t, []point{at(3, 1), at(4, 0), at(5, 0)}, c.Lines[2].Points)
}

func TestEveryPointAndTickIsInsideThePlot(t *testing.T) {
	value := rapid.OneOf(rapid.Float32Min(0), rapid.SampledFrom([]float32{0, float32(math.NaN()), float32(math.Inf(1))}))
	values := rapid.SliceOf(rapid.Map(value, func(x float32) float64 { return float64(x) }))
	series := rapid.SliceOfN(rapid.Map(values, func(v []float64) Series { return Series{Values: v} }), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		drawn := series.Draw(t, "series")
		for _, c := range []chart{lossChart("", drawn), shiftChart("", drawn)} {
			require.LessOrEqual(t, len(c.Y.Ticks), mostGaps+2)
			var points []point
			for _, tick := range c.Y.Ticks {
				points = append(points, point{plotLeft, tick.At})
			}
			for _, l := range c.Lines {
				points = append(points, l.Points...)
			}
			for _, p := range points {
				require.True(t, plotLeft <= p.X && p.X <= plotRight && plotTop <= p.Y && p.Y <= plotBottom, "%v", p)
			}
		}
	})
}

func TestShiftChartIsAStandaloneSVGOfAnyNumberOfSeries(t *testing.T) {
	var series []Series
	var names []string
	for i := range 12 {
		series = append(series, Series{fmt.Sprintf("<b>&\x01\ufffe %d", i), []float64{float64(i), 1}})
		names = append(names, fmt.Sprintf("<b>&‹U+0001›‹U+FFFE› %d", i))
	}
	data, err := ShiftChart("Strategies", series...)
	require.NoError(t, err)

	var svg struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Texts   []string `xml:"text"`
		Strokes []struct {
			Colour string `xml:"stroke,attr"`
			Dash   string `xml:"stroke-dasharray,attr"`
		} `xml:"g>g"`
	}
	require.NoError(t, xml.Unmarshal(data, &svg))
	assert.Equal(t, append([]string{"Strategies"}, names...), svg.Texts)
	require.Len(t, svg.Strokes, len(series))
	for i, stroke := range svg.Strokes {
		assert.NotContains(t, svg.Strokes[:i], stroke)
	}
}
