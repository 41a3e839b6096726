package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// absent fills the cell of a figure that was not measured.
const absent = "–"

// measured returns the rows that have a figure in some column.
func (t table) measured(res *results) []string {
	return slices.DeleteFunc(slices.Clone(rows), func(row string) bool {
		return !slices.ContainsFunc(t.columns, func(c column) bool {
			_, ok := res.of(row, c)
			return ok
		})
	})
}

func (t table) markdown(res *results) string {
	var body [][]string
	for _, row := range t.measured(res) {
		body = append(body, cells(label(row), t.columns, func(c column) string {
			if s, ok := res.of(row, c); ok {
				return withSpread(s, c.unit)
			}
			return absent
		}))
	}
	for _, v := range t.versus {
		body = append(body, cells("*"+v.heading+"*", t.columns, func(c column) string { return res.lead(v, c) }))
	}
	return grid(cells("", t.columns, column.title), body)
}

func comparisonsMarkdown(res *results, comparisons []comparison, withRates bool) string {
	var body [][]string
	for _, row := range comparisons {
		body = append(body, cells(row.heading, row.columns, func(c column) string {
			lead := res.lead(row.versus, c)
			if s, ok := res.of(row.versus.subject, c); ok && withRates && lead != absent {
				return fmt.Sprintf("%s %s, %s", withSpread(s, c.unit), c.unit, lead)
			}
			return lead
		}))
	}
	return grid(cells("workload", comparisons[0].columns, func(c column) string { return c.heading }), body)
}

func (c column) title() string {
	if c.unit == rate {
		return c.heading + ", " + rate
	}
	return c.heading
}

func cells(first string, columns []column, cell func(column) string) []string {
	row := []string{first}
	for _, c := range columns {
		row = append(row, cell(c))
	}
	return row
}

// grid leaves out rows without a figure, and is empty if all are.
func grid(header []string, body [][]string) string {
	line := func(row []string) string { return "| " + strings.Join(row, " | ") + " |" }
	var lines []string
	for _, row := range body {
		if slices.ContainsFunc(row[1:], func(cell string) bool { return cell != absent }) {
			lines = append(lines, line(row))
		}
	}
	if lines == nil {
		return ""
	}
	return line(header) + "\n|---|" + strings.Repeat("--:|", len(header)-1) + "\n" + strings.Join(lines, "\n")
}

// withSpread gives the median, and half the range as a share of it. Where that would mislead, as for a
// percentage or with a wide range, it gives the range itself.
func withSpread(s sample, unit string) string {
	median := quantity(s.median(), unit)
	least, most := quantity(s.least(), unit), quantity(s.most(), unit)
	spread := (s.most() - s.least()) / 2 / s.median()
	switch {
	case least == most:
		return median
	case strings.HasSuffix(unit, "%") || spread >= 0.5:
		return fmt.Sprintf("%s (%s to %s)", median, least, most)
	default:
		return fmt.Sprintf("%s ±%.0f%%", median, 100*spread)
	}
}

// quantity formats a value by the end of its unit.
func quantity(value float64, unit string) string {
	switch {
	case strings.HasSuffix(unit, "-ns"):
		return scaled(value, "ns", "µs", "ms", "s")
	case strings.Contains(unit, "-B"):
		return scaled(value, "B", "kB", "MB", "GB")
	case strings.HasSuffix(unit, "%"):
		return threeDigits(value) + "%"
	default:
		return threeDigits(value)
	}
}

func scaled(value float64, units ...string) string {
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return threeDigits(value) + " " + units[0]
}

// threeDigits rounds to three digits, but keeps every one before the point and at most two after it.
func threeDigits(value float64) string {
	decimals := 2
	switch size := math.Abs(value); {
	case size >= 99.95 || size < 0.005:
		decimals = 0
	case size >= 9.995:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
