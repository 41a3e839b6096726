package main

import (
	"fmt"
	"html/template"
	"log"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/alexedwards/scs/v2"
)

const (
	maxName = 64      // characters
	maxForm = 4 << 10 // bytes
)

var page = template.Must(template.New("page").Parse(`<!doctype html>
<title>Login</title>
{{if . -}}
<p>Logged in as {{.}}</p>
<form method="post" action="/logout"><button>Log out</button></form>
{{- else -}}
<form method="post" action="/login"><label>Name <input name="user" required></label> <button>Log in</button></form>
{{- end}}
`))

type site struct {
	sessions *scs.SessionManager
}

func newSite(sessions *scs.SessionManager) http.Handler {
	s := site{sessions}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.home)
	mux.HandleFunc("POST /login", s.login)
	mux.HandleFunc("POST /logout", s.logout)
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(sessions.LoadAndSave(mux), maxForm))
}

func (s site) home(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := page.Execute(w, s.sessions.GetString(r.Context(), "user")); err != nil {
		log.Print(err)
	}
}

func (s site) login(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	user := strings.TrimSpace(r.PostForm.Get("user"))
	if user == "" || !utf8.ValidString(user) || utf8.RuneCountInString(user) > maxName {
		http.Error(w, fmt.Sprintf("user must be 1 to %d characters of UTF-8", maxName), http.StatusBadRequest)
		return
	}
	// A token that someone knew before the login must not gain its rights.
	if err := s.sessions.RenewToken(r.Context()); err != nil {
		s.sessions.ErrorFunc(w, r, err)
		return
	}
	s.sessions.Put(r.Context(), "user", user)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s site) logout(w http.ResponseWriter, r *http.Request) {
	if err := s.sessions.Destroy(r.Context()); err != nil {
		s.sessions.ErrorFunc(w, r, err)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
