package link

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
)

// Anyone who connects sees the public key, and can test guesses at the secret against it. The
// rounds make each guess dear. Both constants are part of the protocol.
const (
	keySalt   = "stompd cluster link 1"
	keyRounds = 200_000
)

var errWrongSecret = errors.New("it has a different cluster secret: give every member the same --cluster-secret")

func deriveKey(secret string) (ed25519.PrivateKey, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(keySalt), keyRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// tlsConfig serves both ends of a link. Every member derives the same key pair from the secret,
// and trusts exactly those who prove that they hold it. No clock or authority is involved.
// Holders of the secret also, if there is one, are trusted too.
func tlsConfig(secret, also string) (*tls.Config, error) {
	key, err := deriveKey(secret)
	alsoKey := key
	if also != "" && err == nil {
		alsoKey, err = deriveKey(also)
	}
	if err != nil {
		return nil, err
	}
	public, alsoPublic := key.Public().(ed25519.PublicKey), alsoKey.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // of names and chains; VerifyConnection checks the key
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			// Only the first certificate is one whose private key the peer has proved to hold.
			if offered := state.PeerCertificates; len(offered) > 0 && (public.Equal(offered[0].PublicKey) || alsoPublic.Equal(offered[0].PublicKey)) {
				return nil
			}
			return errWrongSecret
		},
	}, nil
}
