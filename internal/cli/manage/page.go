package manage

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/display"
)

// page is output for people. Whatever goes through it is harmless to a terminal, and cannot pass for
// another row or column.
type page struct{ table *tabwriter.Writer }

func newPage(out io.Writer) *page { return &page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

var breaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

func oneLine(text string) string { return breaks.Replace(display.Harmless(text)) }

func (p *page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = oneLine(cell)
	}
	fmt.Fprintln(p.table, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func (p *page) say(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// fact is a row of a name and a value, unless there is no value.
func (p *page) fact(name, value string) {
	if value != "" {
		p.row(name, value)
	}
}

// footer says how to see the rest of a list.
func (p *page) footer(noun string, at paging, shown, total int) {
	switch end := at.Offset + shown; {
	case total == 0:
		p.say("No %ss.", noun)
	case shown == 0:
		p.say("--offset %d is past the end of %s.", at.Offset, display.Count(total, noun))
	case end < total:
		p.row()
		p.say("%d to %d of %s. For more: --offset %d", at.Offset+1, end, display.Count(total, noun), end)
	}
}

func number[N int | int64 | uint64](n N) string { return fmt.Sprint(n) }

func rate(perSecond float64) string { return strconv.FormatFloat(perSecond, 'f', 1, 64) }

func size[N int | int64](bytes N) string {
	value, unit := float64(bytes), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	if unit == "" {
		return number(bytes) + "B"
	}
	return fmt.Sprintf("%.1f%s", value, unit)
}

// span writes seconds in their two largest units.
func span(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int64(seconds); {
	case seconds == 0:
		return "-"
	case s < minute:
		return fmt.Sprintf("%.1fs", seconds)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05.000 MST")
}

func excerpt(e api.Excerpt) string {
	if e.Truncated {
		return string(e.Bytes()) + "..."
	}
	return string(e.Bytes())
}
