package lab

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTableSetsLabelsLeftAndFiguresRight(t *testing.T) {
	table := Table{Labels: 1, Rows: [][]string{{"name", "count"}, {"longer", Whole(0.4)}, {"x", Whole(1234566.5)}}}
	assert.Equal(t, ""+
		"| name   |     count |\n"+
		"| ------ | --------: |\n"+
		"| longer |         0 |\n"+
		"| x      | 1,234,567 |\n", table.String())
}
