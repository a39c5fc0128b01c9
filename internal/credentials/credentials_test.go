package credentials

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestAPasswordReadsTheSameHoweverSaved(t *testing.T) {
	for _, text := range []string{"pé", "pé\nmore", "\uFEFFpé\r\n", "\xff\xfep\x00\xe9\x00\r\x00\n\x00"} {
		if got, err := ReadPassword(strings.NewReader(text)); got != "pé" || err != nil {
			t.Errorf("%q reads as %q, %v", text, got, err)
		}
	}
	if got, err := ReadPassword(strings.NewReader("p\x00\n\x00")); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("UTF-16 with no mark reads as %q, %v", got, err)
	}
}

func TestAPEMFileMayHaveAByteOrderMark(t *testing.T) {
	text, err := os.ReadFile(process.NewAuthority(t).Issue("localhost"))
	if err != nil {
		t.Fatal(err)
	}
	marked := filepath.Join(t.TempDir(), "marked.pem")
	if err := os.WriteFile(marked, append([]byte("\uFEFF"), text...), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := TLS(marked, marked, ""); err != nil {
		t.Error(err)
	}
}
