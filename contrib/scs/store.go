// Package ttlscs keeps the HTTP sessions of github.com/alexedwards/scs/v2 in a ttlstore.
package ttlscs

import (
	"bytes"
	"strings"
	"time"

	"github.com/alexedwards/scs/v2"

	"github.com/ttlstore/ttlstore"
)

// A Store is an [scs.Store] and an [scs.IterableStore]. It is safe for
// concurrent use. It copies session data on the way in and out, so an
// [scs.Codec] may reuse or change its buffers.
type Store struct {
	sessions *ttlstore.Store[string, []byte]
}

var (
	_ scs.Store         = (*Store)(nil)
	_ scs.IterableStore = (*Store)(nil)
)

// New returns a Store that keeps its data in sessions, which must hold nothing
// else. Closing sessions is the caller's job, once the last request has ended.
//
// Sessions survive a restart if their store was made by [ttlstore.Open]. A
// crash loses the changes since its last save, logouts too.
func New(sessions *ttlstore.Store[string, []byte]) *Store {
	return &Store{sessions: sessions}
}

// Find returns the data of a live session. Any other token is not found, and
// the error is always nil.
func (s *Store) Find(token string) (data []byte, found bool, err error) {
	data, found = s.sessions.Get(token)
	return bytes.Clone(data), found, nil
}

// Commit stores data under token until expiry, in place of any session there.
// An expiry that has passed deletes the session; so does the zero time, which
// to scs is the past. On [ttlstore.ErrTooLarge] or [ttlstore.ErrClosed] the
// data is not stored.
func (s *Store) Commit(token string, data []byte, expiry time.Time) error {
	if expiry.IsZero() {
		return s.Delete(token)
	}
	// A token is cut from the request's Cookie header, and would keep all of it in memory.
	return s.sessions.SetUntil(strings.Clone(token), bytes.Clone(data), expiry)
}

// Delete ends a session, if there is one. Once the ttlstore is closed it also
// returns [ttlstore.ErrClosed], because the last save may still hold the session.
func (s *Store) Delete(token string) error {
	s.sessions.Delete(token)
	// Unlike Delete, SetTTL reports a closed store. To an absent key it does nothing.
	_, err := s.sessions.SetTTL(token, time.Nanosecond)
	return err
}

// All returns a copy of the sessions that were live at one instant, by token.
// Requests go on meanwhile. The map is never nil, and the error always is.
func (s *Store) All() (map[string][]byte, error) {
	all := map[string][]byte{}
	for token, data := range s.sessions.All() {
		all[token] = bytes.Clone(data)
	}
	return all, nil
}
