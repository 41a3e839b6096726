package lab

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A Table is a row of headings, and then rows of as many cells.
type Table struct {
	Labels int // the leading columns that hold text; the rest hold figures, set flush right
	Rows   [][]string
}

// String lays the table out as Markdown that also reads well in a terminal.
func (t Table) String() string {
	lines := make([]string, len(t.Rows)+1)
	for column := range t.Rows[0] {
		width := 0
		for _, row := range t.Rows {
			width = max(width, len(row[column]))
		}
		format, rule := "| %*s ", strings.Repeat("-", width-1)+":"
		if column < t.Labels {
			format, rule = "| %-*s ", strings.Repeat("-", width)
		}
		lines[0] += fmt.Sprintf(format, width, t.Rows[0][column])
		lines[1] += fmt.Sprintf(format, width, rule)
		for i, row := range t.Rows[1:] {
			lines[i+2] += fmt.Sprintf(format, width, row[column])
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

// Whole rounds n and groups its digits, as in "6,667".
func Whole(n float64) string {
	return message.NewPrinter(language.English).Sprint(int64(math.Round(n)))
}
