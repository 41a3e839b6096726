package ttlstore_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/ttlstore/ttlstore"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "ttlstore")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "sessions.snapshot")

	type Session struct {
		User  string
		Roles []string
	}
	sessions, err := ttlstore.Open(path, ttlstore.Options[string, Session]{})
	if err != nil {
		log.Fatal(err)
	}
	if err := sessions.Set("token", Session{"ada", []string{"admin"}}, time.Hour); err != nil {
		log.Fatal(err)
	}
	if err := sessions.Close(); err != nil { // the last save
		log.Fatal(err)
	}

	restarted, err := ttlstore.Open(path, ttlstore.Options[string, Session]{})
	if err != nil {
		log.Fatal(err)
	}
	defer restarted.Close()
	fmt.Println(restarted.Get("token"))
	// Output: {ada [admin]} true
}

// redeem returns a one-time token's owner only once the token is gone from the file too.
func redeem(tokens *ttlstore.Store[string, string], token string) (string, error) {
	user, ok := tokens.Take(token)
	if !ok {
		return "", errors.New("no such token")
	}
	if err := tokens.Save(); err != nil {
		return "", err
	}
	return user, nil
}

func ExampleStore_Save() {
	dir, err := os.MkdirTemp("", "ttlstore")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	tokens, err := ttlstore.Open(filepath.Join(dir, "tokens.snapshot"), ttlstore.Options[string, string]{})
	if err != nil {
		log.Fatal(err)
	}
	defer tokens.Close()
	_ = tokens.Set("reset-7", "ada", time.Hour)

	fmt.Println(redeem(tokens, "reset-7"))
	fmt.Println("saves:", tokens.Stats().Saves)
	// Output:
	// ada <nil>
	// saves: 1
}

func ExampleStore_SaveFile() {
	dir, err := os.MkdirTemp("", "ttlstore")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "backup.snapshot")

	scores, _ := ttlstore.New(ttlstore.Options[string, int]{})
	defer scores.Close()
	_ = scores.Set("ada", 3, ttlstore.NoExpiry)
	if err := scores.SaveFile(path); err != nil {
		log.Fatal(err)
	}

	_, err = ttlstore.Open(path, ttlstore.Options[string, string]{})
	fmt.Println(errors.Unwrap(err))
	// Output: ttlstore: incompatible snapshot: Values: string was saved as "int" and is now "string"
}

// A backup over HTTP, beside live traffic.
func ExampleSnapshot_WriteTo() {
	store, _ := ttlstore.New(ttlstore.Options[string, int]{})
	defer store.Close()
	_ = store.Set("visits", 42, time.Hour)

	backup := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		snapshot := store.Snapshot()
		defer snapshot.Close()
		w.Header().Set("Content-Type", "application/octet-stream")
		if _, err := snapshot.WriteTo(w); err != nil {
			log.Print("backup: ", err)
			panic(http.ErrAbortHandler) // the client must not take a part for the whole
		}
	})
	server := httptest.NewServer(backup)
	defer server.Close()

	response, err := server.Client().Get(server.URL)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	replica, err := ttlstore.Restore(response.Body, ttlstore.Options[string, int]{})
	if err != nil {
		log.Fatal(err)
	}
	defer replica.Close()
	fmt.Println(replica.Get("visits"))
	// Output: 42 true
}

// The time between a snapshot and its restore counts against each ttl.
func ExampleRestore() {
	now := clock.NewMock()
	opts := ttlstore.Options[string, string]{Clock: now}
	store, _ := ttlstore.New(opts)
	defer store.Close()
	_ = store.Set("code", "1234", 5*time.Minute)
	_ = store.Set("session", "ada", time.Hour)

	var file bytes.Buffer
	snapshot := store.Snapshot()
	defer snapshot.Close()
	if _, err := snapshot.WriteTo(&file); err != nil {
		log.Fatal(err)
	}

	now.Add(20 * time.Minute)
	restored, err := ttlstore.Restore(&file, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer restored.Close()
	session, _ := restored.Peek("session")
	fmt.Println(restored.Len(), "entry, with", now.Until(session.Deadline), "left")
	// Output: 1 entry, with 40m0s left
}

type jsonCodec[T any] struct{}

func (jsonCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	b, err := json.Marshal(v)
	return append(dst, b...), err
}

func (jsonCodec[T]) Decode(src []byte) (v T, err error) {
	err = json.Unmarshal(src, &v)
	return v, err
}

// The default codec refuses interfaces, since it could not tell which type to restore.
func ExampleCodec() {
	type Claims map[string]any
	opts := ttlstore.Options[string, Claims]{}
	opts.Persist.Values = jsonCodec[Claims]{}

	store, _ := ttlstore.New(opts)
	defer store.Close()
	_ = store.Set("token", Claims{"sub": "ada", "admin": true}, time.Hour)

	var file bytes.Buffer
	snapshot := store.Snapshot()
	defer snapshot.Close()
	if _, err := snapshot.WriteTo(&file); err != nil {
		log.Fatal(err)
	}
	restored, err := ttlstore.Restore(&file, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer restored.Close()
	fmt.Println(restored.Get("token"))
	// Output: map[admin:true sub:ada] true
}

// A value that is kept outside a store still decodes after its struct has gained a field.
func ExampleDefaultCodec() {
	type before struct{ Name string }
	type after struct {
		Name  string
		Admin bool
	}
	data := must(must(ttlstore.DefaultCodec[before]()).Append(nil, before{"ada"}))
	fmt.Printf("%+v\n", must(must(ttlstore.DefaultCodec[after]()).Decode(data)))
	// Output: {Name:ada Admin:false}
}
