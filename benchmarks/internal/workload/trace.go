package workload

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Trace returns the column "key" of a CSV file, which is compressed if its name ends in ".gz".
func Trace(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) < 2 || !slices.Contains(rows[0], "key") {
		return nil, fmt.Errorf(`%s: want a header with a column "key", and at least one request`, path)
	}
	column := slices.Index(rows[0], "key")
	keys := make([]string, len(rows)-1)
	for i, row := range rows[1:] {
		keys[i] = row[column]
	}
	return keys, nil
}
