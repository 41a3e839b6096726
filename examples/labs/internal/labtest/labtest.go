// Package labtest checks a lab against the page that describes it.
package labtest

import (
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

// MatchesDocs runs the named lab, and fails unless the docs have its table, and
// a chart with the same text as its own. That takes seconds, so it is skipped
// under -short, and its callers are not built for the race detector.
func MatchesDocs[R lab.Report](t *testing.T, name string, run func() (R, error)) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the lab at full scale")
	}
	report, err := run()
	require.NoError(t, err)

	page, err := os.ReadFile("../../../docs/labs.md")
	require.NoError(t, err)
	table := report.Table().String()
	assert.True(t, strings.Contains(strings.ReplaceAll(string(page), "\r\n", "\n"), "\n\n"+table+"\n"),
		"docs/labs.md should have this table:\n%s", table)

	chart, err := report.Chart()
	require.NoError(t, err)
	drawn, err := chart.SVG()
	require.NoError(t, err)
	published, err := os.ReadFile("../../../docs/img/" + name + ".svg")
	require.NoError(t, err)
	assert.Equal(t, textOf(t, drawn), textOf(t, published), "docs/img/%s.svg is out of date", name)
}

// textOf leaves out coordinates, whose last digit may differ between processors.
func textOf(t *testing.T, svg []byte) []string {
	t.Helper()
	var chart struct {
		Text []string `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &chart))
	require.NotEmpty(t, chart.Text)
	return chart.Text
}
