package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/stompd/stompd/internal/auth"
)

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// UserTable returns an account as it is written in a users file.
func UserTable(a auth.Account) (string, error) {
	key := a.Name
	if !bareKey.MatchString(key) {
		key = strconv.Quote(key)
	}
	table := fmt.Sprintf("[%s.%s]\n", userTable, key)
	if a.Hash != "" {
		table += fmt.Sprintf("%s = %q\n", passwordKey, a.Hash)
	}
	for _, line := range rightsOf(a) {
		table += line + "\n"
	}
	return table, checkUserName(a.Name)
}

// SaveUser adds an account to a users file, or sets the password of one that is there. The rest of
// the file stays as it was written, and a broker never reads half of it.
func SaveUser(path string, a auth.Account) (added bool, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	next, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, fmt.Errorf("%s.new exists: another stompd passwd is running, or else delete it", path)
	} else if err != nil {
		return false, err
	}
	defer func() {
		next.Close()
		if err != nil {
			os.Remove(next.Name())
		}
	}()
	data, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	data, added, err = withUser(path, data, a)
	if err != nil {
		return false, err
	}
	if _, err := parseUsers(path, data); err != nil {
		return false, err
	}
	_, err = next.Write(data)
	if err := errors.Join(err, copyAccess(next, path), next.Sync()); err != nil {
		return false, err
	}
	return added, os.Rename(next.Name(), path)
}

func withUser(path string, data []byte, a auth.Account) (_ []byte, added bool, _ error) {
	f, err := parseUsers(path, data)
	if err != nil {
		return nil, false, err
	}
	name, exists := f.nameAt[a.Name]
	if !exists {
		table, err := UserTable(a)
		if len(data) > 0 {
			data = append(bytes.TrimRight(data, "\r\n"), "\n\n"...)
		}
		return append(data, table...), true, err
	}
	if len(a.Grants) > 0 || a.Hash == "" {
		return nil, false, fmt.Errorf("%q is in %s already: give only the name to set its password, or edit the file to change its rights", a.Name, path)
	}
	if at, ok := f.hashAt[a.Name]; ok {
		return slices.Concat(data[:at.Offset], []byte(strconv.Quote(a.Hash)), data[at.Offset+at.Length:]), false, nil
	}
	rest, after, _ := bytes.Cut(data[name.Offset:], []byte("\n"))
	return slices.Concat(data[:name.Offset], rest, fmt.Appendf(nil, "\n%s = %q\n", passwordKey, a.Hash), after), false, nil
}

// copyAccess keeps a file readable by the broker when root rewrites it.
func copyAccess(to *os.File, from string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(copyOwner(to, info), to.Chmod(info.Mode().Perm()))
}
