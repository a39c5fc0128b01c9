package link

import "sync"

// book is where the members are. One that has moved says so when it dials, and is then tried at
// both addresses. So the others follow it at once, and their lists can be corrected one at a time.
type book struct {
	listed map[string]string

	mu      sync.Mutex
	claimed map[string]string // what each says of itself
	doubted map[string]bool   // the listed address is the one to try next
}

func newBook(listed map[string]string) *book {
	return &book{listed: listed, claimed: map[string]string{}, doubted: map[string]bool{}}
}

func (b *book) address(name string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.claimed[name] == "" || b.doubted[name] {
		return b.listed[name]
	}
	return b.claimed[name]
}

func (b *book) claim(name, address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.claimed[name] != address {
		b.claimed[name] = address
		b.doubted[name] = false
	}
}

// failed turns to the member's other address.
func (b *book) failed(name, address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.doubted[name] = address != b.listed[name]
}
