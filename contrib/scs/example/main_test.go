package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
)

// A server runs the example on loopback. Only its store is on the fake clock,
// so a browser goes on sending a cookie whose session has expired.
type server struct {
	t     *testing.T
	path  string
	clock *clock.Mock
	url   *url.URL
	stop  func()
}

func newServer(t *testing.T) *server {
	s := &server{t: t, path: filepath.Join(t.TempDir(), "sessions.ttl"), clock: clock.NewMock()}
	s.clock.Set(time.Now()) // scs takes its deadlines from the real clock
	s.start()
	return s
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

// start takes a new port, which makes no difference to cookies.
func (s *server) start() {
	listener := listen(s.t)
	s.url = &url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/"}
	ctx, cancel := context.WithCancel(s.t.Context())
	done := make(chan error)
	go func() { done <- serve(ctx, listener, s.path, s.clock) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(s.t, <-done)
	})
	s.t.Cleanup(s.stop)
	require.Empty(s.t, s.newBrowser().user()) // returns once the file is open
}

func (s *server) restartAfter(downtime time.Duration) {
	s.stop()
	s.clock.Add(downtime)
	s.start()
}

// crash leaves the file as it is now, without the save of a clean shutdown.
func (s *server) crash() {
	saved, err := os.ReadFile(s.path)
	require.NoError(s.t, err)
	s.stop()
	require.NoError(s.t, os.WriteFile(s.path, saved, 0o600))
}

type browser struct {
	*server
	client *http.Client
}

func (s *server) newBrowser(cookies ...*http.Cookie) browser {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	jar.SetCookies(s.url, cookies)
	return browser{s, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (s *server) loggedIn(user string) browser {
	b := s.newBrowser()
	b.submit("login", url.Values{"user": {user}})
	return b
}

func (b browser) cookies() []*http.Cookie { return b.client.Jar.Cookies(b.url) }

// clone returns another browser that has the cookies which b has now.
func (b browser) clone() browser { return b.newBrowser(b.cookies()...) }

func (b browser) request(method, path string, form url.Values) (status int, body string) {
	request, err := http.NewRequest(method, b.url.JoinPath(path).String(), strings.NewReader(form.Encode()))
	require.NoError(b.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return response.StatusCode, string(text)
}

func (b browser) submit(path string, form url.Values) {
	status, body := b.request(http.MethodPost, path, form)
	require.Equal(b.t, http.StatusOK, status, body)
}

// user returns the HTML of the name on the home page, or "" for the login form.
func (b browser) user() string {
	status, body := b.request(http.MethodGet, "", nil)
	require.Equal(b.t, http.StatusOK, status, body)
	if match := regexp.MustCompile(`Logged in as (.*)</p>`).FindStringSubmatch(body); match != nil {
		return match[1]
	}
	require.Contains(b.t, body, `action="/login"`)
	return ""
}

func TestSessionsSurviveARestart(t *testing.T) {
	s := newServer(t)
	ada, bob := s.loggedIn("ada"), s.loggedIn("bob")
	s.restartAfter(time.Hour)
	assert.Equal(t, "ada", ada.user())
	assert.Equal(t, "bob", bob.user())
}

func TestLogoutSurvivesARestart(t *testing.T) {
	s := newServer(t)
	ada, bob := s.loggedIn("ada"), s.loggedIn("bob")
	s.restartAfter(0) // so that the file holds both
	copied := ada.clone()
	require.Equal(t, "ada", copied.user())

	ada.submit("logout", nil)
	assert.Empty(t, ada.cookies())
	assert.Empty(t, copied.user())
	s.restartAfter(0)
	assert.Empty(t, copied.user())
	assert.Equal(t, "bob", bob.user())
}

func TestSessionExpiresWhileTheServerIsDown(t *testing.T) {
	s := newServer(t)
	ada := s.loggedIn("ada")
	s.restartAfter(lifetime + time.Hour)
	require.NotEmpty(t, ada.cookies())
	assert.Empty(t, ada.user())
}

func TestRestartDoesNotExtendASession(t *testing.T) {
	s := newServer(t)
	ada := s.loggedIn("ada")
	s.restartAfter(lifetime - time.Hour)
	require.Equal(t, "ada", ada.user())
	s.clock.Add(2 * time.Hour)
	require.NotEmpty(t, ada.cookies())
	assert.Empty(t, ada.user())
}

func TestCrashLosesLoginsAndLogoutsSinceTheLastSave(t *testing.T) {
	s := newServer(t)
	ada := s.loggedIn("ada")
	s.restartAfter(0)
	copied := ada.clone()
	ada.submit("logout", nil)
	bob := s.loggedIn("bob")
	s.crash()
	s.start()
	assert.Equal(t, "ada", copied.user())
	assert.Empty(t, bob.user())
}

func TestLoginRenewsTheToken(t *testing.T) {
	s := newServer(t)
	shared := s.loggedIn("guest")
	copied := shared.clone()
	shared.submit("login", url.Values{"user": {"ada"}})
	s.restartAfter(0)
	assert.Equal(t, "ada", shared.user())
	assert.Empty(t, copied.user())
}

func TestFileHoldsNoToken(t *testing.T) {
	s := newServer(t)
	token := s.loggedIn("ada lovelace").cookies()[0].Value
	s.stop()
	file, err := os.ReadFile(s.path)
	require.NoError(t, err)
	require.Contains(t, string(file), "ada lovelace")
	assert.NotContains(t, string(file), token)
}

func TestNamesStayText(t *testing.T) {
	s := newServer(t)
	assert.Equal(t, "&lt;b&gt;Zoë &amp; {{.}}&lt;/b&gt;", s.loggedIn("<b>Zoë & {{.}}</b>").user())
}

func TestBadNameIsRefusedAndKeepsTheSession(t *testing.T) {
	longest := strings.Repeat("é", maxName)
	b := newServer(t).loggedIn(longest)
	for name, cause := range map[string]string{
		"":                           "1 to 64 characters",
		" \t":                        "1 to 64 characters",
		longest + "e":                "1 to 64 characters",
		"\xff":                       "UTF-8",
		strings.Repeat("a", maxForm): "too large",
	} {
		status, body := b.request(http.MethodPost, "login", url.Values{"user": {name}})
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, body, cause)
	}
	assert.Equal(t, longest, b.user())
}

func TestSecondServerOnOneFileIsRefused(t *testing.T) {
	s := newServer(t)
	assert.ErrorIs(t, serve(t.Context(), listen(t), s.path, s.clock), ttlstore.ErrLocked)
}
