package process

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Authority signs certificates for one test.
type Authority struct {
	File string // its own certificate

	t    testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewAuthority returns an authority that nobody trusts yet.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	a := &Authority{t: t, cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	a.key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	a.File = a.write(a.sign(a.cert, a.key))
	return a
}

// Issue returns a file with a certificate and its key, good for a client or a server on 127.0.0.1.
func (a *Authority) Issue(name string) string { return a.IssueUntil(name, time.Now().AddDate(1, 0, 0)) }

// IssueUntil is Issue with a time of expiry.
func (a *Authority) IssueUntil(name string, expiry time.Time) string {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	cert := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: expiry, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	secret := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	return a.write(append(a.sign(cert, key), secret...))
}

func (a *Authority) sign(cert *x509.Certificate, key *ecdsa.PrivateKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, cert, a.cert, key.Public(), a.key))})
}

func (a *Authority) write(text []byte) string {
	path := filepath.Join(a.t.TempDir(), "certificate.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		a.t.Fatal(err)
	}
	return path
}

// must is for what can fail only through a mistake in this file.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
