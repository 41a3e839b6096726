//go:build unix

package ttlstore

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fileChildEnv holds the path that a test works on when it runs as its own child process.
const fileChildEnv = "TTLSTORE_TEST_CHILD"

func fileChild(t *testing.T, path string) *exec.Cmd {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), fileChildEnv+"="+path)
	return child
}

// The victim writes 1, 2, 3 and so on, each to the key n % fileRingKeys. At any one instant, the store therefore
// holds an unbroken run of numbers.
const fileRingKeys = 2000

// fileRingNewest checks that the store is one instant of the victim's, and returns the last number written by then.
func fileRingNewest(t *testing.T, s *Store[int, int]) (newest int) {
	entries := fileEntries(s)
	for _, n := range entries {
		newest = max(newest, n)
	}
	want := map[int]int{}
	for n := max(1, newest-fileRingKeys+1); n <= newest; n++ {
		want[n%fileRingKeys] = n
	}
	require.Equal(t, want, entries)
	return newest
}

// fileRunVictim writes and saves until it is killed. After each Save it prints a number that the file must have.
func fileRunVictim(t *testing.T, path string) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1) // the parent has died
	}()
	s := fileOpen(t, path, Options[int, int]{Shards: 8, Persist: PersistOptions[int, int]{Every: 3 * time.Millisecond}})
	n := fileRingNewest(t, s)
	fmt.Println(n)
	written := make(chan int)
	go func() {
		for {
			n++
			assert.NoError(t, s.Set(n%fileRingKeys, n, time.Hour))
			select {
			case written <- n:
			default:
			}
		}
	}()
	for before := range written {
		require.NoError(t, s.Save())
		fmt.Println(before)
	}
}

func TestKilledProcessLeavesOneInstantNoOlderThanItsLastSave(t *testing.T) {
	if path := os.Getenv(fileChildEnv); path != "" {
		fileRunVictim(t, path)
	}
	kills := 100
	if testing.Short() {
		kills = 10
	}
	path, random := filePath(t), rand.New(rand.NewPCG(1, 2))
	var saved, drafts int
	for range kills {
		victim := fileChild(t, path)
		_, err := victim.StdinPipe()
		require.NoError(t, err)
		stdout, err := victim.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, victim.Start())

		lines := bufio.NewScanner(stdout)
		for line, fatal := 0, random.IntN(3); lines.Scan(); line++ {
			saved, err = strconv.Atoi(lines.Text())
			require.NoError(t, err)
			if line == fatal {
				_, err = Open(path, Options[int, int]{})
				require.ErrorIs(t, err, ErrLocked)
				time.AfterFunc(time.Duration(random.IntN(5000))*time.Microsecond, func() { _ = victim.Process.Kill() })
			}
		}
		require.ErrorContains(t, victim.Wait(), "killed")
		if _, err := os.Stat(path + draftSuffix); err == nil {
			drafts++
		}

		s := fileOpen(t, path, Options[int, int]{})
		require.NoFileExists(t, path+draftSuffix)
		require.GreaterOrEqual(t, fileRingNewest(t, s), saved)
		require.NoError(t, s.Close())
	}
	t.Logf("%d of %d kills fell inside a save", drafts, kills)
	assert.Positive(t, saved)
	fileAssertAlone(t, path)
}

func TestFullDiskKeepsThePreviousFile(t *testing.T) {
	path := os.Getenv(fileChildEnv)
	if path == "" { // the limit below is for a whole process
		output, err := fileChild(t, filePath(t)).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	opts := fileOptions[string, string]()
	s := fileOpen(t, path, opts)
	require.NoError(t, s.Set("small", "v", NoExpiry))
	require.NoError(t, s.Save())

	var roomy syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: roomy.Max}))
	require.NoError(t, s.Set("large", strings.Repeat("v", 8192), NoExpiry))
	assert.ErrorIs(t, s.Save(), syscall.EFBIG)
	assert.EqualValues(t, 1, s.Stats().SaveErrors)
	assert.Equal(t, fileStrings{"small": "v"}, fileOnDisk(t, path, opts))
	assert.NoFileExists(t, path+draftSuffix)

	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
	require.NoError(t, s.Save())
	assert.Len(t, fileOnDisk(t, path, opts), 2)
}
