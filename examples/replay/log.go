package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	byteOrderMark = "\uFEFF"
	// longestSpan keeps every time in the log within a Duration of the first.
	longestSpan = 200 * 365 * 24 * time.Hour
)

// readLog calls request for each row, with the time since the first.
func readLog(text io.Reader, request func(at time.Duration, key string) error) error {
	buffered := bufio.NewReader(text)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	rows := csv.NewReader(buffered)
	if i := bytes.IndexAny(start, ",;\t"); i >= 0 {
		rows.Comma = rune(start[i]) // the header's first separator
	}
	if bytes.HasPrefix(start, []byte(byteOrderMark)) {
		_, _ = buffered.Discard(len(byteOrderMark))
	}
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = rows.Comma != '\t' // it would swallow an empty field

	var log logParser
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && log.requests == 0:
			return errors.New("no requests")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err // a csv.ParseError has its line
		}
		if err := log.parse(row, request); err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

type logParser struct {
	columns, timeColumn, keyColumn int // columns is 0 until the header is read
	requests                       int
	first, last                    time.Time
	dated                          bool // the times are dates, not seconds
}

func (p *logParser) parse(row []string, request func(time.Duration, string) error) error {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	switch {
	case !slices.ContainsFunc(row, func(field string) bool { return field != "" }):
		return nil
	case p.columns == 0:
		return p.parseHeader(row)
	case len(row) != p.columns:
		return fmt.Errorf("the header has %d fields, but this row has %d", p.columns, len(row))
	case row[p.keyColumn] == "":
		return errors.New("the key is empty")
	}
	at, err := p.sinceFirst(row[p.timeColumn])
	if err != nil {
		return fmt.Errorf("time %.40q %w", row[p.timeColumn], err)
	}
	p.requests++
	return request(at, row[p.keyColumn])
}

func (p *logParser) parseHeader(header []string) (err error) {
	if strings.Contains(strings.Join(header, ""), "\r") {
		return errors.New("lines end in CR alone: save the file with LF or CRLF")
	}
	p.columns = len(header)
	if p.timeColumn, err = findColumn(header, "time"); err == nil {
		p.keyColumn, err = findColumn(header, "key")
	}
	return err
}

func findColumn(header []string, name string) (int, error) {
	named := func(field string) bool { return strings.EqualFold(field, name) }
	i := slices.IndexFunc(header, named)
	if i < 0 {
		return 0, fmt.Errorf("no column %q in %.60q: want a header such as time,key first, in UTF-8",
			name, strings.Join(header, ","))
	}
	if slices.ContainsFunc(header[i+1:], named) {
		return 0, fmt.Errorf("two columns are named %q", name)
	}
	return i, nil
}

func (p *logParser) sinceFirst(field string) (time.Duration, error) {
	t, dated, err := parseTime(field)
	if err != nil {
		return 0, err
	}
	if p.requests == 0 {
		p.first, p.last, p.dated = t, t, dated
	}
	switch {
	case dated != p.dated:
		return 0, errors.New("mixes dates with seconds")
	case t.Before(p.last):
		return 0, errors.New("is earlier than the row before: sort the log by time")
	case t.Sub(p.first) > longestSpan:
		return 0, errors.New("is more than 200 years after the first")
	}
	p.last = t
	return t.Sub(p.first), nil
}

func parseTime(field string) (t time.Time, dated bool, err error) {
	if seconds, err := strconv.ParseFloat(field, 64); err == nil && !math.IsNaN(seconds) && !math.IsInf(seconds, 0) {
		// By way of decimal text, since multiplying would put 0.3 s a hair before or after a deadline.
		since, err := time.ParseDuration(strconv.FormatFloat(seconds, 'f', -1, 64) + "s")
		if err != nil {
			return t, false, errors.New("is too large for seconds: convert milliseconds or finer units first")
		}
		return origin.Add(since), false, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, strings.Replace(field, " ", "T", 1)); err == nil {
			return t, true, nil
		}
	}
	return t, false, errors.New("is neither seconds, such as 12.5, nor a date, such as 2026-01-02T15:04:05Z")
}
