package benchmarks

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

type session struct {
	UserID  int64
	Name    string
	Roles   []string
	Created time.Time
}

// BenchmarkSave writes a million entries to a file beside a busy writer, and then reads them back into
// a new cache. Nobody syncs the file, so the disk's speed does not count.
func BenchmarkSave(b *testing.B) {
	number := func(i int) int64 { return int64(i) }
	roles := []string{"reader", "editor"}
	b.Run("numbers", func(b *testing.B) { saveAndRestore(b, contender.Savers[int64](), million, number) })
	b.Run("structs", func(b *testing.B) {
		saveAndRestore(b, contender.Savers[session](), million, func(i int) session {
			return session{int64(i), "someone@example.com", roles, time.Unix(1_700_000_000+int64(i), 0).UTC()}
		})
	})
	b.Run("tenfold", func(b *testing.B) { saveAndRestore(b, contender.Named[int64]("ttlstore"), 10*million, number) })
}

func saveAndRestore[V any](b *testing.B, contenders []contender.Contender[string, V], n int, value func(i int) V) {
	measureEach(b, contenders, func(b *testing.B, c contender.Contender[string, V]) figures {
		keys := workload.Keys(n)
		entry := func(i int) (string, V) { return keys.At(i % n), value(i % n) }
		cfg := contender.Config[V]{Entries: n, TTL: longTTL}
		file, err := os.Create(filepath.Join(b.TempDir(), "saved"))
		require.NoError(b, err)
		defer file.Close()

		cache := open(b, c, cfg).(contender.Saver[string, V])
		fill(b, cache, n, entry)
		runtime.GC()
		result := figures{}
		result["longest-ns"] = beside(func(i int) { cache.Set(entry(i)) }, func() {
			result["save-ns"] = nanoseconds(func() { require.NoError(b, cache.Save(file)) })
		}).longest()
		cache.Close()
		size, err := file.Seek(0, io.SeekCurrent)
		require.NoError(b, err)
		result["file-B"] = float64(size)

		cache = open(b, c, cfg).(contender.Saver[string, V]) // as after a restart, the old entries are gone
		defer cache.Close()
		runtime.GC()
		var restored contender.Cache[string, V]
		result["restore-ns"] = nanoseconds(func() { restored, err = cache.Restore(io.NewSectionReader(file, 0, size)) })
		require.NoError(b, err)
		defer restored.Close()
		requireHolds(b, restored, n, entry)
		return result
	})
}
