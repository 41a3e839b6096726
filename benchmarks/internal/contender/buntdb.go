package contender

import (
	"encoding/binary"

	"github.com/tidwall/buntdb"
)

// buntDB is in memory. It stores only strings, so a value is its eight bytes.
type buntDB struct {
	db  *buntdb.DB
	cfg Config[int64]
}

func newBuntDB(cfg Config[int64]) (Cache[string, int64], error) {
	db, err := buntdb.Open(":memory:")
	return &buntDB{db, cfg}, err
}

func encodeInt(n int64) string { return string(binary.LittleEndian.AppendUint64(nil, uint64(n))) }
func decodeInt(s string) int64 { return int64(binary.LittleEndian.Uint64([]byte(s))) }

func (c *buntDB) Get(key string) (value int64, ok bool) {
	err := c.db.View(func(tx *buntdb.Tx) error {
		text, err := tx.Get(key)
		if err == nil {
			value = decodeInt(text)
		}
		return err
	})
	return value, err == nil
}

func (c *buntDB) Set(key string, value int64) {
	_ = c.db.Update(func(tx *buntdb.Tx) error {
		_, _, err := tx.Set(key, encodeInt(value), &buntdb.SetOptions{Expires: true, TTL: c.cfg.ttl(value)})
		return err
	})
}

func (c *buntDB) Resident() (n int) {
	_ = c.db.View(func(tx *buntdb.Tx) (err error) {
		n, err = tx.Len()
		return err
	})
	return n
}

func (c *buntDB) Settle() {}
func (c *buntDB) Close()  { c.db.Close() }

func (c *buntDB) Scan(visit func(string, int64)) error {
	return c.db.View(func(tx *buntdb.Tx) error {
		return tx.Ascend("", func(key, value string) bool {
			visit(key, decodeInt(value))
			return true
		})
	})
}
