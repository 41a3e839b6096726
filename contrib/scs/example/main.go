// Example is a login server whose sessions survive a restart. It asks for no
// password: anyone may log in under any name.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alexedwards/scs/v2"
	"github.com/benbjohnson/clock"

	"github.com/ttlstore/ttlstore"
	ttlscs "github.com/ttlstore/ttlstore/contrib/scs"
)

const (
	lifetime  = 12 * time.Hour
	saveEvery = 10 * time.Second
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	path := flag.String("file", "sessions.ttl", "file that keeps the sessions")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, listener, *path, clock.New()); err != nil {
		log.Fatal(err)
	}
}

// serve runs until ctx ends, then lets requests finish and saves the sessions.
func serve(ctx context.Context, listener net.Listener, path string, clk clock.Clock) (err error) {
	defer listener.Close()
	store, err := ttlstore.Open(path, ttlstore.Options[string, []byte]{
		Clock:      clk,
		MaxEntries: 100_000,
		Persist:    ttlstore.PersistOptions[string, []byte]{Every: saveEvery},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }() // Close saves

	sessions := scs.New()
	sessions.Store = ttlscs.New(store)
	sessions.Lifetime = lifetime
	sessions.HashTokenInStore = true // so that a copy of the file logs nobody in

	log.Printf("serving http://%s with %d sessions from %s", listener.Addr(), store.Len(), path)
	server := &http.Server{Handler: newSite(sessions), ReadTimeout: 5 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	}
}
