package config

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type unit struct {
	name   string
	factor int64
}

// units are the ways to write one kind of quantity.
type units struct {
	form     string
	expected string
	shown    []unit // largest first
	alsoRead []unit
	adds     bool // terms may follow each other, as in 1m30s
}

var (
	countUnits = units{form: "N", expected: "a whole number, such as 1000", shown: []unit{{"", 1}}}
	sizeUnits  = units{
		form: "SIZE", expected: "a size, such as 512KiB, 16MiB or 2GB",
		shown: []unit{{"TiB", 1 << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1}},
		alsoRead: []unit{
			{"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3}, {"", 1},
			{"Ti", 1 << 40}, {"Gi", 1 << 30}, {"Mi", 1 << 20}, {"Ki", 1 << 10},
			{"T", 1 << 40}, {"G", 1 << 30}, {"M", 1 << 20}, {"K", 1 << 10},
		},
	}
	timeUnits = units{
		form: "TIME", expected: "a time with its unit, such as 100ms, 30s, 5m, 1h30m or 7d", adds: true,
		shown: []unit{
			{"d", int64(24 * time.Hour)}, {"h", int64(time.Hour)}, {"m", int64(time.Minute)},
			{"s", int64(time.Second)}, {"ms", int64(time.Millisecond)},
		},
		alsoRead: []unit{{"min", int64(time.Minute)}, {"sec", int64(time.Second)}},
	}
)

var term = regexp.MustCompile(`^(\d+(?:_\d+)*(?:\.\d+)?) *([A-Za-z]*) *`)

func (u units) parse(text string) (int64, error) {
	rest := strings.TrimSpace(text)
	if rest == "0" {
		return 0, nil
	}
	sum, rest := u.readTerm(rest)
	for sum != nil && rest != "" && u.adds {
		var next *big.Rat
		next, rest = u.readTerm(rest)
		if next == nil {
			break
		}
		sum.Add(sum, next)
	}
	if sum == nil || rest != "" {
		return 0, fmt.Errorf("%q is not %s", text, u.expected)
	}
	whole := new(big.Int).Quo(sum.Num(), sum.Denom())
	if !whole.IsInt64() {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return whole.Int64(), nil
}

// readTerm takes a number and its unit off the front of text. It returns nil if there is none.
func (u units) readTerm(text string) (*big.Rat, string) {
	match := term.FindStringSubmatch(text)
	if match == nil {
		return nil, text
	}
	known := slices.Concat(u.shown, u.alsoRead)
	i := slices.IndexFunc(known, func(k unit) bool { return strings.EqualFold(k.name, match[2]) })
	// With no larger unit a point is a mistake: 20.000 may well mean twenty thousand.
	if i < 0 || known[i].factor == 1 && strings.Contains(match[1], ".") {
		return nil, text
	}
	n, _ := new(big.Rat).SetString(strings.ReplaceAll(match[1], "_", ""))
	return n.Mul(n, big.NewRat(known[i].factor, 1)), text[len(match[0]):]
}

func (u units) format(n int64) string {
	if n == 0 {
		return "0"
	}
	i := 0
	for i < len(u.shown)-1 && n%u.shown[i].factor != 0 {
		i++
	}
	return strconv.FormatInt(n/u.shown[i].factor, 10) + u.shown[i].name
}
