package workload

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUniformAsksForEveryKeyOnce(t *testing.T) {
	stored, requested := Keys(1000).Strings(), NewText(Uniform(1000), KeyWidth).Strings()
	assert.NotEqual(t, stored, requested)
	assert.ElementsMatch(t, stored, requested)
	slices.Sort(stored)
	assert.Len(t, slices.Compact(stored), 1000)
}

func TestWideKeysArePadded(t *testing.T) {
	assert.Equal(t, "kkkk"+Keys(2).At(1), NewText([]int{0, 1}, 20).At(1))
}

func TestZipfFollowsItsExponent(t *testing.T) {
	for alpha, firstToTenth := range map[float64]float64{0.3: 2, 1.01: 10.2} {
		counts := make([]float64, 10)
		for _, id := range Zipf(10, alpha) {
			counts[id]++
		}
		assert.InEpsilon(t, firstToTenth, slices.Max(counts)/slices.Min(counts), 0.02)
	}
}

func TestTraceNeedsAKeyColumn(t *testing.T) {
	read := func(text string) ([]string, error) {
		path := filepath.Join(t.TempDir(), "trace.csv")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return Trace(path)
	}
	keys, err := read("time,key\n0,a\n1,b\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, keys)
	_, err = read("time,id\n0,a\n")
	assert.ErrorContains(t, err, `column "key"`)
}
