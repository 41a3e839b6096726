package ttlstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

// A snapshot file is a preamble and then blocks: one header, any number of entry blocks, one end mark. Each
// checksum covers the file from its first byte, so blocks cannot be dropped, repeated or swapped either.
// docs/format.md is the specification, and files of a released version stay readable for good.
const (
	// The high bit and the line ends show up a transfer that treated the file as text.
	fileMagic   = "\x89TTL\r\n\x1a\n"
	fileVersion = 1

	headerBlock  = 'H'
	entriesBlock = 'E'
	endBlock     = 'Z'

	blockPrefixBytes = 5 // the type and the length
	checksumBytes    = 4

	// blockTargetBytes is the payload at which an entry block is closed.
	blockTargetBytes = 64 << 10
	maxBlockBytes    = blockTargetBytes + maxEntryBytes
	maxTypesBytes    = 1 << 20
)

// fileTypes is the JSON in a header block.
type fileTypes struct {
	Key   []*shape `json:"key"`
	Value []*shape `json:"value"`
}

// A fileChecksum is the CRC-32C of the bytes so far, without the checksums among them.
type fileChecksum uint32

func (c *fileChecksum) add(b []byte) {
	*c = fileChecksum(crc32.Update(uint32(*c), crc32.MakeTable(crc32.Castagnoli), b))
}

// A blockWriter collects a payload in its wireWriter, and sends it as a block.
type blockWriter struct {
	wireWriter
	dst     io.Writer
	sum     fileChecksum
	written int64
}

// newBlockWriter sends the preamble.
func newBlockWriter(dst io.Writer) *blockWriter {
	w := &blockWriter{dst: dst}
	w.buf = binary.LittleEndian.AppendUint32([]byte(fileMagic), fileVersion)
	w.send()
	return w
}

func (w *blockWriter) payloadBytes() int { return len(w.buf) - blockPrefixBytes }

// sendBlock sends what was written since the last block.
func (w *blockWriter) sendBlock(blockType byte) {
	w.buf[0] = blockType
	binary.LittleEndian.PutUint32(w.buf[1:], uint32(w.payloadBytes()))
	w.send()
}

// send writes buf and the checksum, and leaves buf with room for the next block's prefix.
func (w *blockWriter) send() {
	if w.err == nil {
		w.sum.add(w.buf)
		w.buf = binary.LittleEndian.AppendUint32(w.buf, uint32(w.sum))
		n, err := w.dst.Write(w.buf)
		w.written += int64(n)
		if err == nil && n < len(w.buf) {
			err = io.ErrShortWrite
		}
		if err != nil {
			w.fail(fmt.Errorf("ttlstore: writing a snapshot: %w", err))
		}
	}
	w.buf = w.buf[:blockPrefixBytes]
}

// A blockReader yields only payloads whose checksum it has seen to hold.
type blockReader struct {
	src    io.Reader
	sum    fileChecksum
	offset int64
	buf    bytes.Buffer
}

// newBlockReader reads the preamble.
func newBlockReader(src io.Reader) (*blockReader, error) {
	r := &blockReader{src: src}
	magic, err := r.read(len(fileMagic))
	switch {
	case len(magic) == 0 && errors.Is(err, ErrCorrupt):
		return nil, fmt.Errorf("%w: it is empty", ErrCorrupt)
	case !strings.HasPrefix(fileMagic, string(magic)):
		return nil, fmt.Errorf("%w: it is not a ttlstore snapshot file: it starts with %q", ErrCorrupt, magic)
	case err != nil:
		return nil, err
	}
	r.sum.add(magic)

	// The checksum comes first, so that a damaged version is not taken for a later one.
	b, err := r.readChecked(4)
	if err != nil {
		return nil, err
	}
	if version := binary.LittleEndian.Uint32(b); version != fileVersion {
		return nil, fmt.Errorf("%w: it has format version %d, and this release reads version %d",
			ErrIncompatible, version, fileVersion)
	}
	return r, nil
}

// next returns the next block. Its payload holds until the next call.
func (r *blockReader) next() (blockType byte, payload []byte, err error) {
	prefix, err := r.read(blockPrefixBytes)
	if err != nil {
		return 0, nil, err
	}
	r.sum.add(prefix)
	blockType, size := prefix[0], binary.LittleEndian.Uint32(prefix[1:])
	if size > maxBlockBytes {
		return 0, nil, fmt.Errorf("%w: the block at byte %d claims %d bytes", ErrCorrupt, r.offset-blockPrefixBytes, size)
	}
	payload, err = r.readChecked(int(size))
	return blockType, payload, err
}

// readChecked reads n bytes and the checksum after them.
func (r *blockReader) readChecked(n int) ([]byte, error) {
	b, err := r.read(n + checksumBytes)
	if err != nil {
		return nil, err
	}
	if r.sum.add(b[:n]); uint32(r.sum) != binary.LittleEndian.Uint32(b[n:]) {
		return nil, fmt.Errorf("%w: the checksum at byte %d does not match", ErrCorrupt, r.offset-checksumBytes)
	}
	return b[:n], nil
}

// read returns the next n bytes, or fewer and an error. The buffer grows with what arrives, whatever n claims.
func (r *blockReader) read(n int) ([]byte, error) {
	r.buf.Reset()
	got, err := io.CopyN(&r.buf, r.src, int64(n))
	r.offset += got
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: it is truncated after %d bytes", ErrCorrupt, r.offset)
	} else if err != nil {
		err = fmt.Errorf("ttlstore: reading a snapshot: %w", err)
	}
	return r.buf.Bytes(), err
}

// expectEOF also lets a source that checks itself at its end, such as gzip, report its verdict.
func (r *blockReader) expectEOF() error {
	switch _, err := io.ReadFull(r.src, make([]byte, 1)); {
	case err == nil:
		return fmt.Errorf("%w: more data follows its end at byte %d", ErrCorrupt, r.offset)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return fmt.Errorf("ttlstore: reading a snapshot: %w", err)
	}
}
