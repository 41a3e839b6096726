// Package servertest starts real Valkey or Redis servers on loopback, for as long as a test runs.
package servertest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
)

// Host is the address that every server listens on.
const Host = "127.0.0.1"

// Patience is how long a test waits for something that should take a moment. Only a failing test spends it.
const Patience = 30 * time.Second

// A Server is one server process. Its methods fail the test on an error.
type Server struct {
	Addr, Port string

	t     testing.TB
	args  []string
	dir   string
	kill  func()
	admin valkey.Client
}

// Start runs an empty standalone server, with any further lines of configuration.
func Start(t testing.TB, config ...string) *Server {
	t.Helper()
	return start(t, append(config, `save ""`, "repl-diskless-sync-delay 0"))
}

func start(t testing.TB, config []string, flags ...string) *Server {
	t.Helper()
	program := findProgram(t)
	s := &Server{t: t, Port: freePort(t), dir: t.TempDir()}
	s.Addr = net.JoinHostPort(Host, s.Port)
	file := filepath.Join(s.dir, "server.conf")
	config = append(config, "bind "+Host, "port "+s.Port)
	require.NoError(t, os.WriteFile(file, []byte(strings.Join(config, "\n")+"\n"), 0o600))
	s.args = append([]string{program, file}, flags...)
	s.Restart()
	return s
}

func findProgram(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"valkey-server", "redis-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const advice = "neither valkey-server nor redis-server is on PATH; install one with " +
		"`apt-get install redis-server`, `brew install valkey` or `conda install -c conda-forge valkey-server`"
	if os.Getenv("TTLSTORE_REQUIRE_SERVER") == "1" {
		t.Fatal(advice)
	}
	t.Skip(advice)
	return ""
}

var portsTried atomic.Int32

// freePort stays below the range from which systems pick the ports of outgoing connections, so that none of those
// takes the port before the server binds it, or while the server is down. Each process starts at a place of its own.
func freePort(t testing.TB) string {
	t.Helper()
	const first, count = 10_000, 20_000
	for range 100 {
		port := strconv.Itoa(first + (os.Getpid()%count*211+int(portsTried.Add(1)))%count)
		if listener, err := net.Listen("tcp", net.JoinHostPort(Host, port)); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
	t.Fatal("found no free port")
	return ""
}

// Restart runs a killed server again, on the same port.
func (s *Server) Restart() {
	s.t.Helper()
	log, err := os.CreateTemp(s.dir, "*.log")
	require.NoError(s.t, err)
	defer log.Close()
	logged := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}

	process := exec.Command(s.args[0], s.args[1:]...)
	process.Dir, process.Stdout, process.Stderr = s.dir, log, log
	require.NoError(s.t, process.Start())
	s.kill = func() {
		_ = process.Process.Kill() // both fail only for a server that was killed before
		_ = process.Wait()
	}
	s.t.Cleanup(func() {
		s.Kill()
		if s.t.Failed() {
			s.t.Logf("log of %s:\n%s", s.Addr, logged())
		}
	})

	// The server's own word, unlike an open port, proves that this process is the one that listens there.
	Until(s.t, "the server is ready", func() bool {
		text := logged()
		return strings.Contains(text, "Ready to accept connections") || strings.Contains(text, "+monitor")
	})
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.admin != nil {
		s.admin.Close()
		s.admin = nil
	}
	s.kill()
}

// Try runs a command on this server alone, as another program would, and returns its outcome.
func (s *Server) Try(command ...string) valkey.ValkeyResult {
	s.t.Helper()
	if s.admin == nil {
		var err error
		s.admin, err = valkey.NewClient(valkey.ClientOption{
			InitAddress: []string{s.Addr}, ForceSingleClient: true, DisableCache: true, PipelineMultiplex: -1,
		})
		require.NoError(s.t, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return s.admin.Do(ctx, s.admin.B().Arbitrary(command[0]).Args(command[1:]...).Build())
}

// Do runs a command that must succeed.
func (s *Server) Do(command ...string) {
	s.t.Helper()
	require.NoError(s.t, s.Try(command...).Error(), command)
}

// Text runs a command that answers with a string.
func (s *Server) Text(command ...string) string {
	s.t.Helper()
	text, err := s.Try(command...).ToString()
	require.NoError(s.t, err, command)
	return text
}

// Int runs a command that answers with an integer.
func (s *Server) Int(command ...string) int64 {
	s.t.Helper()
	n, err := s.Try(command...).ToInt64()
	require.NoError(s.t, err, command)
	return n
}

// UntilSays waits until the command's answer contains want.
func (s *Server) UntilSays(want string, command ...string) {
	s.t.Helper()
	Until(s.t, fmt.Sprintf("%v on %s says %q", command, s.Addr, want), func() bool {
		return strings.Contains(s.Text(command...), want)
	})
}

// Until polls a condition. Unlike testify's Eventually it does so on the test's goroutine, where it may fail the test.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		require.Less(t, time.Since(start), Patience, "gave up waiting until %s", what)
	}
}
