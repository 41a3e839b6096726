// Example serves the metrics of two stores: one counts the visits to each
// path, and one caches its page.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ttlstore/ttlstore"
	ttlprom "github.com/ttlstore/ttlstore/contrib/prometheus"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:2112", "address to listen on")
	flag.Parse()

	visits, err := ttlstore.New(ttlstore.Options[string, int]{MaxEntries: 1000})
	if err != nil {
		log.Fatal(err)
	}
	pages, err := ttlstore.New(ttlstore.Options[string, []byte]{MaxEntries: 1000})
	if err != nil {
		log.Fatal(err)
	}
	prometheus.MustRegister(ttlprom.NewCollector("visits", visits), ttlprom.NewCollector("pages", pages))

	http.Handle("GET /metrics", promhttp.Handler())
	http.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		count, err := ttlstore.Incr(visits, r.URL.Path, 1, time.Minute)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		page, err := pages.GetOrLoad(r.Context(), r.URL.Path, render)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintf(w, "%s, visit %d\n", page, count.Value)
	})

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("visit any path, then http://%s/metrics", listener.Addr())
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(server.Serve(listener))
}

func render(_ context.Context, path string) ([]byte, time.Duration, error) {
	return fmt.Appendf(nil, "%q made at %s", path, time.Now().Format(time.TimeOnly)), 10 * time.Second, nil
}
