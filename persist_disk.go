package ttlstore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

// The files beside a snapshot file. Their names are fixed, so however many crashes leave them, there are three.
const (
	ownerSuffix = ".lock"        // locked by the one store that may write the path
	turnSuffix  = ".saving.lock" // locked by a SaveFile call, while the next waits
	draftSuffix = ".saving"      // the file being written
)

// maxSymlinks ends a loop of links, at the number that Linux follows.
const maxSymlinks = 40

// resolvePath returns the real, absolute place of a file that need not exist yet. Two names for one file then share
// a lock, a save replaces a link's target and not the link, and a later change of directory moves nothing.
func resolvePath(path string) (string, error) {
	if path == "" {
		return "", errors.New("the path is empty")
	}
	for range maxSymlinks {
		dir, name := filepath.Split(path)
		folder, err := realFolder(dir)
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, name)

		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && info.Mode().IsRegular():
			return path, nil
		case err != nil:
			return "", err
		case info.IsDir():
			return "", errors.New("it is a directory, not a file")
		case info.Mode()&fs.ModeSymlink == 0:
			return "", errors.New("it is not a regular file")
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			path = folder + string(filepath.Separator) + path // Join would take "link/.." away
		}
	}
	return "", errors.New("too many levels of symbolic links")
}

func realFolder(dir string) (string, error) {
	// Links go first, since Abs would take "link/.." away; and again, for those in the working directory.
	folder, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("its parent directory does not exist: %w", err)
	} else if err != nil {
		return "", err
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(folder)
}

// replaceFile puts what write writes at path, whole or not at all. The caller holds the path's owner lock.
func replaceFile(path string, write func(*os.File) error) error {
	draft := path + draftSuffix
	// A file left by a crash goes first, so that the draft inherits neither a mode nor a link.
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft) // gone already, unless the save failed
	defer f.Close()

	if err := write(f); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// syncFolder makes a rename in the folder survive a power cut.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// A pathLock is an exclusive lock on a file that exists only for that. The OS frees it when its process dies.
type pathLock struct{ file *flock.Flock }

// lockPath takes the lock. If another has it, it waits or is ErrLocked.
func lockPath(path string, wait bool) (*pathLock, error) {
	for {
		file := flock.New(path)
		var err error
		if wait {
			err = file.Lock()
		} else {
			_, err = file.TryLock()
		}
		if err != nil {
			return nil, err
		}
		if !file.Locked() {
			return nil, fmt.Errorf("%w: another store has it open or is saving to it", ErrLocked)
		}

		// The last holder may have removed the file since it was opened here, and a lock on that excludes nobody.
		lock := &pathLock{file}
		current, err := lock.isCurrent()
		if current {
			return lock, nil
		}
		if err := errors.Join(err, file.Unlock()); err != nil {
			return nil, err
		}
	}
}

// isCurrent reports whether the locked file is still the one at its path.
func (l *pathLock) isCurrent() (bool, error) {
	held, err := l.file.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(l.file.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(held, named), err
}

// release removes the file, so that a folder of backups holds only backups. Where that fails, as it does on
// Windows for an open file, the file stays and does no harm.
func (l *pathLock) release() {
	if current, _ := l.isCurrent(); current {
		_ = os.Remove(l.file.Path())
	}
	_ = l.file.Unlock()
}
