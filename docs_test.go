package ttlstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// repositoryFiles returns the text of each file with the extension, by path.
func repositoryFiles(t *testing.T, ext string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ext {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = strings.ReplaceAll(string(text), "\r", "")
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

func TestGoSnippetsInDocsAreCompiledCode(t *testing.T) {
	indentation := regexp.MustCompile(`(?m)^[ \t]+`)
	var source strings.Builder
	for _, text := range repositoryFiles(t, ".go") {
		source.WriteString("\n" + indentation.ReplaceAllString(text, ""))
	}
	snippets := regexp.MustCompile("(?s)```go(\n.*?)```")
	for path, text := range repositoryFiles(t, ".md") {
		for _, snippet := range snippets.FindAllStringSubmatch(text, -1) {
			found := strings.Contains(source.String(), indentation.ReplaceAllString(snippet[1], ""))
			assert.True(t, found, "%s has a snippet that is in no Go file:%s", path, snippet[1])
		}
	}
}

func TestLinksInDocsLeadToFiles(t *testing.T) {
	links := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`)
	for path, text := range repositoryFiles(t, ".md") {
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, "a link in %s", path)
		}
	}
}
