package ttlprom_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ttlstore/ttlstore"
	ttlprom "github.com/ttlstore/ttlstore/contrib/prometheus"
)

func ExampleNewCollector() {
	tokens, err := ttlstore.New(ttlstore.Options[string, []byte]{})
	if err != nil {
		log.Fatal(err)
	}
	defer tokens.Close()
	prices, err := ttlstore.New(ttlstore.Options[int, float64]{})
	if err != nil {
		log.Fatal(err)
	}
	defer prices.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(
		ttlprom.NewCollector("tokens", tokens),
		ttlprom.NewCollector("prices", prices),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	if err := prices.Set(42, 9.99, time.Hour); err != nil {
		log.Fatal(err)
	}
	scrape := httptest.NewRecorder()
	mux.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "ttlstore_resident_entries") {
			fmt.Print(line)
		}
	}
	// Output:
	// ttlstore_resident_entries{store="prices"} 1
	// ttlstore_resident_entries{store="tokens"} 0
}
