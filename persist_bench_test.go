package ttlstore

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type fileBenchSession struct {
	UserID  int64
	Name    string
	Roles   []string
	Created time.Time
	Admin   bool
}

// BenchmarkFile saves a store beside a busy writer, and restores it. Saves include the sync. Run it with
// -benchtime=5x; -short leaves out ten million entries.
func BenchmarkFile(b *testing.B) {
	number := func(i int) int64 { return int64(i) }
	fileBenchmark(b, "int64", 1, number)
	if !testing.Short() {
		fileBenchmark(b, "int64", 10, number)
	}
	fileBenchmark(b, "struct", 1, func(i int) fileBenchSession {
		return fileBenchSession{int64(i), "Ada Lovelace", []string{"reader", "editor"}, fileEpoch, i%2 == 0}
	})
}

func fileBenchmark[V any](b *testing.B, name string, millions int, value func(int) V) {
	b.Run(fmt.Sprintf("%s/%dM", name, millions), func(b *testing.B) {
		keys := make([]string, millions*1_000_000)
		s := fileStoreOf(b, Options[string, V]{}, nil)
		for i := range keys {
			keys[i] = "session:" + strconv.Itoa(i)
			require.NoError(b, s.Set(keys[i], value(i), time.Hour))
		}
		path := filepath.Join(b.TempDir(), "store")
		require.NoError(b, s.SaveFile(path))

		b.Run("SaveFile", func(b *testing.B) {
			stop := fileBusyWriter(b, s, keys, value(0))
			for b.Loop() {
				require.NoError(b, s.SaveFile(path))
			}
			b.ReportMetric(stop().Seconds()*1000, "longest-Set-ms")
			info, err := os.Stat(path)
			require.NoError(b, err)
			b.ReportMetric(float64(info.Size())/float64(len(keys)), "file-B/entry")
		})
		// What the scheduler and the garbage collector alone do to a Set.
		b.Run("NoSave", func(b *testing.B) {
			stop := fileBusyWriter(b, s, keys, value(0))
			for b.Loop() {
				time.Sleep(time.Duration(millions) * 200 * time.Millisecond)
			}
			b.ReportMetric(stop().Seconds()*1000, "longest-Set-ms")
			b.ReportMetric(0, "ns/op")
		})
		require.NoError(b, s.Close())
		s, keys = nil, nil // a restart begins with an empty heap

		b.Run("Restore", func(b *testing.B) { fileBenchmarkRestore[V](b, path, millions*1_000_000) })
	})
}

func fileBenchmarkRestore[V any](b *testing.B, path string, entries int) {
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		runtime.GC()
		f, err := os.Open(path)
		require.NoError(b, err)
		b.StartTimer()

		s, err := Restore(f, Options[string, V]{})

		b.StopTimer()
		require.NoError(b, err)
		require.Equal(b, entries, s.Len())
		require.NoError(b, s.Close())
		require.NoError(b, f.Close())
		b.StartTimer()
	}
}

// fileBusyWriter rewrites keys as fast as it can, until stop, which returns the longest Set.
func fileBusyWriter[V any](b *testing.B, s *Store[string, V], keys []string, value V) (stop func() time.Duration) {
	var longest time.Duration
	stopWriter := meanwhile(func(i int) {
		start := time.Now()
		if err := s.Set(keys[i%len(keys)], value, time.Hour); err != nil {
			b.Error(err)
		}
		longest = max(longest, time.Since(start))
	})
	return func() time.Duration {
		stopWriter()
		return longest
	}
}
