package ttlstore

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type fileStrings = map[string]string

func filePath(t *testing.T) string { return filepath.Join(t.TempDir(), "store") }

func fileOpen[K comparable, V any](t *testing.T, path string, opts Options[K, V]) *Store[K, V] {
	t.Helper()
	s, err := Open(path, opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// fileOnDisk reads the file without taking its lock.
func fileOnDisk(t *testing.T, path string, opts Options[string, string]) fileStrings {
	t.Helper()
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	opts.Reaper.Manual = true
	return fileEntries(fileRestore(t, file, opts))
}

// fileAssertAlone checks that nothing is left beside the file.
func fileAssertAlone(t *testing.T, path string) {
	t.Helper()
	if runtime.GOOS != "windows" { // which keeps the lock files
		beside, err := filepath.Glob(path + "?*")
		require.NoError(t, err)
		assert.Empty(t, beside)
	}
}

func fileNeedsUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix file semantics")
	}
}

func TestOpenStartsEmptyAndCloseSaves(t *testing.T) {
	path, opts := filePath(t), fileOptions[string, string]()
	s := fileOpen(t, path, opts)
	assert.Zero(t, s.Len())
	require.NoError(t, s.Set("k", "v", time.Hour))
	require.NoError(t, s.Close())
	fileAssertAlone(t, path)

	s.Delete("k")
	assert.ErrorIs(t, s.Save(), ErrClosed)
	require.NoError(t, s.Close())
	assert.Equal(t, fileStrings{"k": "v"}, fileEntries(fileOpen(t, path, opts)))
}

func TestSaveNeedsAStoreMadeByOpen(t *testing.T) {
	assert.ErrorContains(t, fileStoreOf(t, fileOptions[int, int](), nil).Save(), "made by Open")
}

func TestOpenSavesPeriodically(t *testing.T) {
	for every, period := range map[time.Duration]time.Duration{0: time.Minute, time.Second: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			path, opts := filePath(t), Options[string, string]{}
			opts.Persist.Every = every
			s := fileOpen(t, path, opts)
			require.NoError(t, s.Set("k", "v", NoExpiry))
			time.Sleep(period * 9 / 10)
			assert.NoFileExists(t, path)

			time.Sleep(period * 3 / 2)
			assert.Equal(t, fileStrings{"k": "v"}, fileOnDisk(t, path, opts))
			assert.EqualValues(t, 2, s.Stats().Saves)
		})
	}
}

func TestPeriodicSavesFollowTheInjectedClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, opts, c := filePath(t), fileOptions[string, string](), fileClock(fileEpoch)
		opts.Clock = c
		s := fileOpen(t, path, opts)
		time.Sleep(2 * time.Minute)
		assert.NoFileExists(t, path)

		c.Add(time.Hour)
		time.Sleep(time.Second)
		assert.EqualValues(t, 1, s.Stats().Saves)
		assert.Equal(t, fileEpoch.Add(time.Hour), s.Stats().LastGoodSave)
	})
}

func TestFailedSaveKeepsTheFileIsReportedAndRetried(t *testing.T) {
	fileNeedsUnix(t)
	for name, c := range map[string]struct {
		sabotage func(path string) error
		want     string
	}{
		"codec":  {func(string) error { return errFileTest }, errFileTest.Error()},
		"rename": {func(path string) error { return os.Remove(path + draftSuffix) }, "rename"},
		"panic":  {func(string) error { panic("in the test") }, "panic"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var broken atomic.Bool
				path, reported := filePath(t), make(chan error, 1)
				opts := Options[string, string]{OnError: func(err error) { reported <- err }}
				opts.Persist.Values = fileHookedCodec(func() error {
					if broken.Load() {
						return c.sabotage(path)
					}
					return nil
				})
				s := fileOpen(t, path, opts)
				require.NoError(t, s.Set("k", "old", NoExpiry))
				require.NoError(t, s.Save())
				require.NoError(t, s.Set("k", "new", NoExpiry))

				broken.Store(true)
				assert.ErrorContains(t, <-reported, c.want)
				assert.Equal(t, fileStrings{"k": "old"}, fileOnDisk(t, path, opts))
				assert.NoFileExists(t, path+draftSuffix)
				stats := s.Stats()
				assert.EqualValues(t, 1, stats.SaveErrors)
				assert.Contains(t, stats.LastSaveError, c.want)
				assert.True(t, stats.LastSave.After(stats.LastGoodSave))
				assert.Zero(t, stats.OpenSnapshots)

				broken.Store(false)
				time.Sleep(90 * time.Second)
				assert.Equal(t, fileStrings{"k": "new"}, fileOnDisk(t, path, opts))
				assert.Empty(t, s.Stats().LastSaveError)
			})
		})
	}
}

func TestFailedSyncKeepsTheFile(t *testing.T) {
	path := filePath(t)
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	assert.ErrorContains(t, replaceFile(path, (*os.File).Close), "sync")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(kept))
	fileAssertAlone(t, path)
}

func TestFailedLastSaveFreesThePathAndCanBeRescued(t *testing.T) {
	failure := errFileTest
	path, opts := filePath(t), fileOptions[string, string]()
	opts.Persist.Values = fileHookedCodec(func() error { return failure })
	s := fileOpen(t, path, opts)
	require.NoError(t, s.Set("k", "v", NoExpiry))
	assert.ErrorIs(t, s.Close(), errFileTest)
	assert.ErrorIs(t, s.Close(), errFileTest)

	failure = nil
	require.NoError(t, s.SaveFile(path))
	assert.Equal(t, fileStrings{"k": "v"}, fileEntries(fileOpen(t, path, opts)))
}

func TestOnErrorMayCloseTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s atomic.Pointer[Store[string, string]]
		closed := make(chan error)
		opts := Options[string, string]{OnError: func(error) { closed <- s.Load().Close() }}
		opts.Persist.Values = fileHookedCodec(func() error { return errFileTest })
		s.Store(fileOpen(t, filePath(t), opts))
		require.NoError(t, s.Load().Set("k", "v", NoExpiry))
		assert.ErrorIs(t, <-closed, errFileTest)
	})
}

func TestCloseDuringASaveLeavesTheLaterState(t *testing.T) {
	saving, resume := make(chan struct{}), make(chan struct{})
	var first atomic.Bool
	path, opts := filePath(t), fileOptions[string, string]()
	opts.Persist.Values = fileHookedCodec(func() error {
		if first.CompareAndSwap(false, true) {
			close(saving)
			<-resume
		}
		return nil
	})
	s := fileOpen(t, path, opts)
	require.NoError(t, s.Set("k", "old", NoExpiry))

	var calls sync.WaitGroup
	calls.Go(func() { assert.NoError(t, s.Save()) })
	<-saving
	require.NoError(t, s.Set("k", "new", NoExpiry))
	calls.Go(func() { assert.NoError(t, s.Close()) })
	for !s.closed.Load() {
		runtime.Gosched()
	}
	close(resume)
	calls.Wait()
	assert.Equal(t, fileStrings{"k": "new"}, fileOnDisk(t, path, opts))
}

func TestOpenNeverOverwritesAFileItCannotRead(t *testing.T) {
	sound := fileOf(t, fileStrings{"k": "v"})
	for content, want := range map[string]error{
		"":                                ErrCorrupt,
		"my notes":                        ErrCorrupt,
		string(sound[:len(sound)-1]):      ErrCorrupt,
		string(fileOf(t, fileNumbers(1))): ErrIncompatible,
	} {
		path := filePath(t)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		for range 2 { // the second would be ErrLocked if the first kept the lock
			_, err := Open(path, Options[string, string]{})
			assert.ErrorIs(t, err, want)
			assert.ErrorContains(t, err, path)
		}
		kept, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, content, string(kept))
		fileAssertAlone(t, path)
	}
}

func TestUnusablePathSaysWhy(t *testing.T) {
	dir := t.TempDir()
	paths := map[string]string{
		"is a directory":                  dir,
		"parent directory does not exist": filepath.Join(dir, "missing", "store"),
		"path is empty":                   "",
	}
	if runtime.GOOS != "windows" {
		loop := filepath.Join(dir, "loop")
		require.NoError(t, os.Symlink(loop, loop))
		paths["too many levels of symbolic links"] = loop
	}
	for want, path := range paths {
		_, err := Open(path, Options[int, int]{})
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, fileStoreOf(t, fileOptions[int, int](), nil).SaveFile(path), want)
	}
	_, err := Open(paths["parent directory does not exist"], Options[int, int]{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestOpenPathIsLockedUntilClose(t *testing.T) {
	path, opts := filePath(t), fileOptions[string, string]()
	s := fileOpen(t, path, opts)
	require.NoError(t, s.Save())
	require.NoError(t, s.SaveFile(path), "its own path")

	_, err := Open(path, opts)
	assert.ErrorIs(t, err, ErrLocked)
	assert.ErrorIs(t, fileStoreOf(t, opts, nil).SaveFile(path), ErrLocked)

	require.NoError(t, s.Close())
	fileOpen(t, path, opts)
	assert.ErrorIs(t, s.SaveFile(path), ErrLocked, "no longer its own path")
}

func TestPathLockExcludesWhileItsFileComesAndGoes(t *testing.T) {
	path := filePath(t)
	var holders atomic.Int32
	var takers sync.WaitGroup
	for range 4 {
		takers.Go(func() {
			for range 200 {
				lock, err := lockPath(path, true)
				if !assert.NoError(t, err) {
					return
				}
				assert.EqualValues(t, 1, holders.Add(1))
				runtime.Gosched()
				holders.Add(-1)
				lock.release()
			}
		})
	}
	takers.Wait()
}

func TestDroppedStoreFreesItsPath(t *testing.T) {
	path := filePath(t)
	_, err := Open(path, Options[int, int]{})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		runtime.GC()
		s, err := Open(path, Options[int, int]{})
		return err == nil && s.Close() == nil
	}, 10*time.Second, time.Millisecond)
}

func TestSaveFollowsSymbolicLinks(t *testing.T) {
	fileNeedsUnix(t)
	target, link, opts := filePath(t), filePath(t), fileOptions[string, string]()
	relative, err := filepath.Rel(filepath.Dir(link), target)
	require.NoError(t, err)
	require.NoError(t, os.Symlink(relative, link))

	s := fileOpen(t, link, opts)
	_, err = Open(target, opts)
	assert.ErrorIs(t, err, ErrLocked)
	require.NoError(t, s.Set("k", "v", NoExpiry))
	require.NoError(t, s.Close())
	assert.Equal(t, fileStrings{"k": "v"}, fileOnDisk(t, target, opts))
	_, err = os.Readlink(link)
	assert.NoError(t, err, "the link is still one")
}

func TestRelativePathOutlivesAChangeOfDirectory(t *testing.T) {
	path := filePath(t)
	t.Chdir(filepath.Dir(path))
	s := fileOpen(t, filepath.Base(path), fileOptions[int, int]())
	t.Chdir(t.TempDir())
	require.NoError(t, s.Close())
	assert.FileExists(t, path)
}

func TestSaveFileIsPrivateAndClearsWhatACrashLeft(t *testing.T) {
	fileNeedsUnix(t)
	path := filePath(t)
	for _, suffix := range []string{"", draftSuffix, ownerSuffix, turnSuffix} {
		require.NoError(t, os.WriteFile(path+suffix, []byte("left"), 0o644))
	}
	require.NoError(t, fileStoreOf(t, fileOptions[int, int](), nil).SaveFile(path))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	fileAssertAlone(t, path)
}

func TestConcurrentSavesNeverMoveAFileBack(t *testing.T) {
	own, backup, opts := filePath(t), filePath(t), fileOptions[string, string]()
	s := fileOpen(t, own, opts)
	var savers sync.WaitGroup
	for saver := range 4 {
		savers.Go(func() {
			for round := range 5 {
				key := fmt.Sprint(saver, round)
				assert.NoError(t, s.Set(key, "", NoExpiry))
				assert.NoError(t, s.Save())
				assert.NoError(t, s.SaveFile(backup))
			}
		})
	}
	savers.Wait()
	assert.Len(t, fileOnDisk(t, own, opts), 20)
	assert.Len(t, fileOnDisk(t, backup, opts), 20)
	fileAssertAlone(t, backup)
}

func TestCloseNeverReportsSuccessAfterItsSavePanicked(t *testing.T) {
	panicking := fileCodec[int]{append: func([]byte, int) ([]byte, error) { panic("codec") }}
	s, err := Open(filePath(t), Options[int, int]{Persist: PersistOptions[int, int]{Values: panicking}})
	require.NoError(t, err)
	fill(t, s, 0, 1, NoExpiry)
	require.Panics(t, func() { _ = s.Close() })
	require.ErrorIs(t, s.Close(), errSavePanicked)
}
