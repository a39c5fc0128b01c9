// Package console serves the web console: static files that use the HTTP API as any other client
// would. They name each other and the API by relative URLs, so a proxy may put them under a prefix.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

//go:embed static
var files embed.FS

// policy lets a page load this port's files and nothing else. With no trusted types, the browser
// also refuses to turn any string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes are spelled out because package mime asks the host, and a module of the wrong type does not run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Add serves the page at / and its files under /console/.
func Add(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(out http.ResponseWriter, in *http.Request) { serve(out, in, "index.html") })
	mux.HandleFunc("GET /console/{file...}", func(out http.ResponseWriter, in *http.Request) { serve(out, in, in.PathValue("file")) })
}

func serve(out http.ResponseWriter, in *http.Request, name string) {
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.Error(out, "no such file: the console is at the root of this port", http.StatusNotFound)
		return
	}
	header := out.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "same-origin")
	// A browser asks each time, so that it never mixes the files of two versions.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(out, in, name, time.Time{}, bytes.NewReader(content))
}
