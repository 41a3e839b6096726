// Hello is the program in the README.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/ttlstore/ttlstore"
)

func main() {
	sessions, err := ttlstore.New(ttlstore.Options[string, string]{})
	if err != nil {
		log.Fatal(err)
	}
	defer sessions.Close()

	if err := sessions.Set("token", "ada", 30*time.Minute); err != nil {
		log.Fatal(err)
	}
	snapshot := sessions.Snapshot() // one instant; writers go on
	defer snapshot.Close()
	sessions.Delete("token")

	fmt.Println(sessions.Len())        // 0
	fmt.Println(snapshot.Get("token")) // ada true
}
