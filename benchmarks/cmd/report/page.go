package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	beginMark = "<!-- report: "
	markClose = " -->"
	endMark   = "<!-- /report -->"
)

// region is a generated part of a page. Its body is empty if nothing was measured for it.
type region struct{ name, body string }

func (r region) marked() string {
	return beginMark + r.name + markClose + "\n\n" + r.body + "\n\n" + endMark
}

func regions(res *results) []region {
	all := []region{
		{"hardware", res.hardware + "."},
		{"headline", comparisonsMarkdown(res, headline, false)},
		{"scaling", comparisonsMarkdown(res, scaling(), true)},
	}
	for _, t := range tables {
		all = append(all, region{t.name, t.markdown(res)})
	}
	return all
}

// updatePage rewrites the page's regions, and the charts that it shows.
func updatePage(path string, res *results, notes io.Writer) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page, err := rewrite(string(old), regions(res), notes)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, t := range tables {
		link := "img/bench-" + t.name + ".svg"
		if strings.Contains(page, link) && len(t.measured(res)) > 0 {
			if err := t.saveChart(res, filepath.Join(filepath.Dir(path), link)); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(path, []byte(page), 0o644)
}

// rewrite leaves a region without results as it was, and notes that.
func rewrite(page string, all []region, notes io.Writer) (string, error) {
	parts := strings.Split(page, beginMark)
	if len(parts) == 1 {
		return "", fmt.Errorf("no region is marked with %sNAME%s", beginMark, markClose)
	}
	var out strings.Builder
	out.WriteString(parts[0])
	for _, part := range parts[1:] {
		name, rest, _ := strings.Cut(part, markClose)
		_, after, ended := strings.Cut(rest, endMark)
		i := slices.IndexFunc(all, func(r region) bool { return r.name == name })
		switch {
		case i < 0:
			return "", fmt.Errorf("no table is named %.40q", name)
		case !ended:
			return "", fmt.Errorf("region %q lacks its %s", name, endMark)
		case all[i].body == "":
			fmt.Fprintf(notes, "No results for %q: left as it was.\n", name)
			out.WriteString(beginMark + part)
		default:
			out.WriteString(all[i].marked() + after)
		}
	}
	return out.String(), nil
}
