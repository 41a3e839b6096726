package ttlprom_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	ttlprom "github.com/ttlstore/ttlstore/contrib/prometheus"
)

type fixed ttlstore.Stats

func (f fixed) Stats() ttlstore.Stats { return ttlstore.Stats(f) }

func newStore[K comparable, V any](tb testing.TB, c clock.Clock) *ttlstore.Store[K, V] {
	tb.Helper()
	s, err := ttlstore.New(ttlstore.Options[K, V]{Clock: c, Reaper: ttlstore.ReaperOptions{Manual: true}})
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, s.Close()) })
	return s
}

func newRegistry(stores map[string]ttlprom.Source) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	for name, store := range stores {
		registry.MustRegister(ttlprom.NewCollector(name, store))
	}
	return registry
}

func serve(registry *prometheus.Registry) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	return response
}

// scrape parses the text that Prometheus would get, into values by metric and store.
func scrape(tb testing.TB, registry *prometheus.Registry) map[string]map[string]float64 {
	tb.Helper()
	response := serve(registry)
	require.Equal(tb, http.StatusOK, response.Code, response.Body)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(tb, err)
	values := map[string]map[string]float64{}
	for name, family := range families {
		values[name] = map[string]float64{}
		for _, m := range family.GetMetric() {
			require.Len(tb, m.GetLabel(), 1)
			values[name][m.GetLabel()[0].GetValue()] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	return values
}

func TestEachStatHasItsMetric(t *testing.T) {
	stats := fixed{
		Hits: 1, Misses: 2, ExpiredLazy: 3, ExpiredActive: 4, Evicted: 5, Loads: 6, LoadErrors: 7,
		Resident: 8, ExpiredResident: 9, Cost: 10, OpenSnapshots: 11, SnapshotSaved: 12,
		ReapCycles: 13, ReapsOutOfBudget: 14, ReapTime: 1500 * time.Millisecond, LongestReap: 16 * time.Millisecond,
		Saves: 17, SaveErrors: 18, LastSave: time.UnixMilli(19_500), LastGoodSave: time.Unix(20, 0),
		LastSaveError: "not exported",
	}
	want, err := os.Open("testdata/metrics.txt")
	require.NoError(t, err)
	defer want.Close()
	assert.NoError(t, testutil.GatherAndCompare(newRegistry(map[string]ttlprom.Source{"s": stats}), want))
}

func TestStoresOfDifferentTypesPassTheLinter(t *testing.T) {
	problems, err := testutil.GatherAndLint(newRegistry(map[string]ttlprom.Source{
		"sessions": newStore[string, []byte](t, nil),
		"prices":   newStore[int, float64](t, nil),
	}))
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestScrapesFollowEachStore(t *testing.T) {
	mock := clock.NewMock()
	tokens, prices := newStore[string, bool](t, mock), newStore[int, float64](t, mock)
	registry := newRegistry(map[string]ttlprom.Source{"tokens": tokens, "prices": prices})
	require.NoError(t, tokens.Set("a", true, time.Minute))
	require.NoError(t, prices.Set(1, 9.99, time.Hour))
	snapshot := prices.Snapshot()
	require.NoError(t, prices.Set(1, 8.99, time.Hour))
	mock.Add(time.Minute)

	got := scrape(t, registry)
	assert.Equal(t, map[string]float64{"tokens": 1, "prices": 0}, got["ttlstore_expired_resident_entries"])
	assert.Equal(t, map[string]float64{"tokens": 0, "prices": 1}, got["ttlstore_snapshot_saved_entries"])
	assert.Equal(t, got, scrape(t, registry), "a scrape changes nothing")

	tokens.Reap()
	snapshot.Close()
	require.NoError(t, tokens.Close())
	got = scrape(t, registry)
	assert.Equal(t, map[string]float64{"tokens": 0, "prices": 1}, got["ttlstore_resident_entries"])
	assert.Equal(t, map[string]float64{"tokens": 1, "prices": 0}, got["ttlstore_expired_active_total"])
	assert.Equal(t, map[string]float64{"tokens": 0, "prices": 0}, got["ttlstore_snapshot_saved_entries"])
}

func TestGoodSaveTimestampIgnoresFailures(t *testing.T) {
	mock := clock.NewMock()
	store := newStore[int, int](t, mock)
	registry := newRegistry(map[string]ttlprom.Source{"s": store})
	good, bad := filepath.Join(t.TempDir(), "store"), filepath.Join(t.TempDir(), "no folder", "store")
	timestampsAre := func(attempt, success float64) {
		t.Helper()
		got := scrape(t, registry)
		assert.Equal(t, map[string]float64{"s": attempt}, got["ttlstore_last_save_timestamp_seconds"])
		assert.Equal(t, map[string]float64{"s": success}, got["ttlstore_last_good_save_timestamp_seconds"])
	}

	mock.Set(time.Unix(1000, 0))
	timestampsAre(0, 0)
	require.Error(t, store.SaveFile(bad))
	timestampsAre(1000, 0)
	mock.Add(time.Minute)
	require.NoError(t, store.SaveFile(good))
	timestampsAre(1060, 1060)
	mock.Add(time.Minute)
	require.Error(t, store.SaveFile(bad))
	timestampsAre(1120, 1060)
}

func TestNamesStayText(t *testing.T) {
	stores, want := map[string]ttlprom.Source{}, map[string]float64{}
	for i, name := range []string{"a", "A", " a", "сессии", `a",b="c`, "a\"} 1\nup 0", `a\n`, "a\r\n", "\x00"} {
		stores[name], want[name] = fixed{Resident: i}, float64(i)
	}
	assert.Equal(t, want, scrape(t, newRegistry(stores))["ttlstore_resident_entries"])
}

func TestBadNameIsRefusedAndSparesOtherStores(t *testing.T) {
	for name, cause := range map[string]string{
		"":      "store name is empty",
		"a\xff": `"a\xff" is not valid UTF-8`,
		"taken": "duplicate",
	} {
		t.Run(cause, func(t *testing.T) {
			registry := newRegistry(map[string]ttlprom.Source{"taken": fixed{Hits: 1}})
			require.ErrorContains(t, registry.Register(ttlprom.NewCollector(name, fixed{Hits: 2})), cause)
			assert.Equal(t, map[string]float64{"taken": 1}, scrape(t, registry)["ttlstore_hits_total"])
		})
	}
}

func TestUnregisteringFreesTheName(t *testing.T) {
	registry := newRegistry(map[string]ttlprom.Source{"other": fixed{Hits: 1}})
	first := ttlprom.NewCollector("s", fixed{Hits: 2})
	require.NoError(t, registry.Register(first))
	require.True(t, registry.Unregister(first))
	require.NoError(t, registry.Register(ttlprom.NewCollector("s", fixed{Hits: 3})))
	assert.Equal(t, map[string]float64{"other": 1, "s": 3}, scrape(t, registry)["ttlstore_hits_total"])
}

func TestRulesAndReadmeNameOnlyRealMetrics(t *testing.T) {
	exported := scrape(t, newRegistry(map[string]ttlprom.Source{"s": fixed{}}))
	for _, path := range []string{"alerts.yml", "README.md"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		names := regexp.MustCompile(`ttlstore_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, names, path)
		for _, name := range names {
			assert.Contains(t, exported, name, path)
		}
	}
}
