package admin_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/process"
)

func TestProfilesNeedTheAdminRightToEverything(t *testing.T) {
	t.Parallel()
	users := writeFile(t, "")
	for name, right := range map[string]string{"root": "--admin=#", "shop": "--admin=shop.#"} {
		r := process.Run(t, password+"\n", "passwd", name, "--users", users, right)
		equal(t, "passwd: "+r.Stderr, r.Code, 0)
	}
	n := process.Start(t, "--users", users)
	root := reach(t, n, "root")
	refusal := func(b broker, path string) string {
		return code(b, api.Route[api.Nothing, api.Nothing]{Method: http.MethodGet, Path: "/debug/pprof/" + path}, api.Nothing{})
	}
	for _, path := range []string{"", "heap", "profile", "trace"} {
		equal(t, "nobody, for "+path, refusal(reach(t, n, ""), path), "login-required")
		equal(t, "shop, for "+path, refusal(reach(t, n, "shop"), path), api.CodeForbidden)
	}
	equal(t, "the command line", refusal(root, "cmdline"), api.CodeNotFound)
	equal(t, "too long", refusal(root, "profile?seconds=301"), api.CodeInvalid)

	for path, sample := range map[string]string{"heap": "inuse_space", "profile?seconds=1": "cpu"} {
		response, err := root.api().Do(root.ctx, http.MethodGet, "/debug/pprof/"+path, nil)
		check(t, err)
		unzipped, err := gzip.NewReader(response.Body)
		check(t, err)
		profile, err := io.ReadAll(unzipped)
		check(t, err)
		check(t, response.Body.Close())
		contains(t, string(profile), sample)
	}
}
