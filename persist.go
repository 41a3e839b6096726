package ttlstore

import (
	"errors"
	"io/fs"
	"os"
	"sync"
)

// A storeFile ties a store made by Open to its file.
type storeFile struct {
	path string // as resolvePath gave it

	mu   sync.Mutex // held through a save, from before its cut, so that the file never moves back in time
	lock *pathLock  // nil once the store is closed
}

// Open makes a store from the file at path, and saves it there every [PersistOptions.Every], at [Store.Save] and at
// [Store.Close]. A missing file is an empty store, but its folder must exist. An existing file is read as by
// [Restore]; if that fails, so does Open, and the file stays as it is. While another store has the path, in this
// process or any other, the error is [ErrLocked].
//
// A crash loses the changes since the last save, deletions too: a token that was redeemed can come back. Where that
// matters, call Save before acting on the change.
//
// A periodic save that fails leaves the previous file whole, goes to [Options.OnError], shows in [Stats], and is
// tried again a period later.
func Open[K comparable, V any](path string, opts Options[K, V]) (*Store[K, V], error) {
	s, codec, err := newStoreWithCodec(opts)
	if err != nil {
		return nil, err
	}
	if err := s.openFile(path, codec); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	s.start()
	s.every(s.opts.Persist.Every, (*Store[K, V]).saveOnSchedule)
	return s, nil
}

func (s *Store[K, V]) openFile(path string, codec entryCodec[K, V]) error {
	path, err := resolvePath(path)
	if err != nil {
		return err
	}
	lock, err := lockPath(path+ownerSuffix, false)
	if err != nil {
		return err
	}
	defer func() {
		if s.file == nil { // also after a panic in a codec
			lock.release()
		}
	}()

	if err := s.readFile(path, codec); err != nil {
		return err
	}
	_ = os.Remove(path + draftSuffix) // a crash's; if it will not go, the first save says why
	s.file = &storeFile{path: path, lock: lock}
	return nil
}

func (s *Store[K, V]) readFile(path string, codec entryCodec[K, V]) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	return s.readSnapshot(f, codec)
}

// Save writes a store made by [Open] to its file, as [Store.SaveFile] does. When it returns nil, every change made
// before the call is on disk. Saves run one at a time, so a codec must not call it. It fails for a store that Open
// did not make, and with [ErrClosed] after [Store.Close].
func (s *Store[K, V]) Save() error {
	if s.file == nil {
		return errors.New("ttlstore: Save needs a store made by Open; use SaveFile")
	}
	s.file.mu.Lock()
	defer s.file.mu.Unlock()
	if s.file.lock == nil {
		return ErrClosed
	}
	return s.saveOwnFile()
}

func (s *Store[K, V]) saveOnSchedule() {
	// Only the bare ErrClosed says that Close came first and saved; a codec's error may wrap one.
	if err := s.Save(); err != nil && err != ErrClosed { //nolint:errorlint // as said above
		s.report(err)
	}
}

// closeFile makes the last save, and frees the path even if that fails.
func (s *Store[K, V]) closeFile() error {
	if s.file == nil {
		return nil
	}
	s.file.mu.Lock()
	defer s.file.mu.Unlock()
	defer func() {
		s.file.lock.release()
		s.file.lock = nil
	}()
	return s.saveOwnFile()
}

// saveOwnFile needs s.file.mu held.
func (s *Store[K, V]) saveOwnFile() error {
	return s.noteSave(s.file.path, func() error { return s.saveLocked(s.file.path) })
}

// SaveFile writes a snapshot of the store to the file at path, while reads and writes go on. It writes a new file
// of mode 0600 beside the old one, syncs it, renames it and syncs the folder, so that after a failure or a crash
// the path holds one whole snapshot, the old or the new. The folder must exist, and a symbolic link is followed.
//
// Saves to one path run one at a time. If another store has the path from [Open], the error is [ErrLocked]. SaveFile
// also works after [Store.Close], which can rescue a store whose last save failed.
func (s *Store[K, V]) SaveFile(path string) error {
	return s.noteSave(path, func() error {
		path, err := resolvePath(path)
		if err != nil {
			return err
		}
		if s.file != nil && s.file.path == path {
			s.file.mu.Lock()
			defer s.file.mu.Unlock()
			if s.file.lock != nil {
				return s.saveLocked(path)
			}
		}
		// Other SaveFile calls wait at the first lock, so whoever holds the second is a store made by Open.
		turn, err := lockPath(path+turnSuffix, true)
		if err != nil {
			return err
		}
		defer turn.release()
		owner, err := lockPath(path+ownerSuffix, false)
		if err != nil {
			return err
		}
		defer owner.release()
		return s.saveLocked(path)
	})
}

// saveLocked needs the path's owner lock held, and no other save under it.
func (s *Store[K, V]) saveLocked(path string) error {
	return replaceFile(path, func(f *os.File) error {
		sn := s.Snapshot()
		defer sn.Close() // before the sync, through which it would go on collecting changes
		_, err := sn.WriteTo(f)
		return err
	})
}

var errSavePanicked = errors.New("ttlstore: a panic ended the save")

// noteSave runs save, and enters its outcome in the statistics, a panic too.
func (s *Store[K, V]) noteSave(path string, save func() error) (err error) {
	began := s.time.read().time
	err = errSavePanicked // unless save returns
	defer func() {
		if err != nil {
			err = &fs.PathError{Op: "save", Path: path, Err: err}
		}
		s.saves.note(began, err)
	}()
	return save()
}
