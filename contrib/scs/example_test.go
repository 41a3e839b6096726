package ttlscs_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alexedwards/scs/v2"

	"github.com/ttlstore/ttlstore"
	ttlscs "github.com/ttlstore/ttlstore/contrib/scs"
)

// Log one user out on all their devices.
func Example() {
	store, err := ttlstore.New(ttlstore.Options[string, []byte]{})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	sessions := scs.New()
	sessions.Store = ttlscs.New(store)

	for _, user := range []string{"ada", "bob", "ada"} {
		// In a server, sessions.LoadAndSave calls Load and Commit.
		ctx, err := sessions.Load(context.Background(), "")
		if err != nil {
			log.Fatal(err)
		}
		sessions.Put(ctx, "user", user)
		if _, _, err := sessions.Commit(ctx); err != nil {
			log.Fatal(err)
		}
	}

	err = sessions.Iterate(context.Background(), func(ctx context.Context) error {
		if sessions.GetString(ctx, "user") == "ada" {
			return sessions.Destroy(ctx)
		}
		return nil
	})
	fmt.Println(store.Len(), err)
	// Output: 1 <nil>
}
