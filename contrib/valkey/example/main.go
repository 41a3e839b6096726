// Command example runs two nodes of one service against the Valkey or Redis server that -addr names. It writes one
// key, which starts with "ttlstore-example:", and removes it again.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/valkey-io/valkey-go"

	ttlvalkey "github.com/ttlstore/ttlstore/contrib/valkey"
)

type profile struct {
	Name string
	Plan string
}

func main() {
	addr := flag.String("addr", "", "the server's `host:port` (required)")
	flag.Parse()
	if *addr == "" {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*addr, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func connect(addr string) (*ttlvalkey.Store[profile], error) {
	return ttlvalkey.New(ttlvalkey.Options[profile]{
		Client: valkey.ClientOption{InitAddress: []string{addr}},
		Prefix: "ttlstore-example:",
	})
}

func run(addr string, out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()

	east, err := connect(addr)
	if err != nil {
		return err
	}
	defer east.Close()
	west, err := connect(addr)
	if err != nil {
		return err
	}
	defer west.Close()

	// Both nodes ask, and the database is read once.
	for _, node := range []*ttlvalkey.Store[profile]{east, west} {
		p, err := node.GetOrLoad(ctx, "ada", func(_ context.Context, name string) (profile, time.Duration, error) {
			fmt.Fprintln(out, "reading the database")
			return profile{Name: name, Plan: "free"}, time.Minute, nil
		})
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "got", p)
	}

	// East writes. West serves its local copy until the server's invalidation reaches it, a moment later.
	if err := east.Set(ctx, "ada", profile{Name: "ada", Plan: "pro"}, time.Minute); err != nil {
		return err
	}
	for p := (profile{}); p.Plan != "pro"; time.Sleep(time.Millisecond) {
		if p, _, err = west.Get(ctx, "ada"); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "west sees the upgrade")

	// Take always asks the server, so only one node gets the value.
	_, eastWon, eastErr := east.Take(ctx, "ada")
	_, westWon, westErr := west.Take(ctx, "ada")
	fmt.Fprintln(out, "taken by east:", eastWon, "by west:", westWon)
	return errors.Join(eastErr, westErr)
}
