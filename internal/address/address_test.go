package address_test

import (
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/queue"
)

func TestEverySpellingResolves(t *testing.T) {
	spelling := address.Spelling{AnycastPrefix: "q/", MulticastPrefix: "t/"}
	for text, want := range map[string]string{
		"orders":                     "/queue/orders",
		" \t/queue/orders\t ":        "/queue/orders",
		"/queue/ orders":             "/queue/ orders",
		"/amq/queue/orders":          "/queue/orders",
		"jms.queue.orders":           "/queue/orders",
		"q/orders":                   "/queue/orders",
		"/queue/a::b":                "/queue/b",
		"jms.topic.news":             "/topic/news",
		"t/news":                     "/topic/news",
		"/topic/a/b%::c":             "/subscription/address/a%2Fb%25/c",
		"/reply-queue/X":             "/reply-queue/X",
		"/queue//reply-queue/X":      "/reply-queue/X",
		"/subscription/client/a/b::": "/subscription/client/a/b::",
	} {
		got, err := spelling.Resolve(text)
		if err != nil || got.String() != want {
			t.Errorf("%q is %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestHabitsChangeWhatANameMeans(t *testing.T) {
	literal := address.Spelling{Bare: address.Topic, AnycastPrefix: "/queue/", Habits: address.Habits{Literal: true}}
	virtual := address.Spelling{Habits: address.Habits{VirtualTopics: true, EchoUsual: true}}
	exchanges := address.Spelling{Habits: address.Habits{Exchanges: true}}
	for _, c := range []struct {
		spelling             address.Spelling
		text, target, prefix string
	}{
		{literal, "/queue/a", "/queue/a", "/queue/"},
		{literal, "/topic/a", "/topic//topic/a", ""},
		{literal, "/temp-queue/a", "/topic//temp-queue/a", ""},
		{literal, "/reply-queue/X", "/reply-queue/X", "/reply-queue/"},
		{virtual, "Consumer.A.VirtualTopic.>", "/subscription/address/VirtualTopic.>/A", "/queue/Consumer.A."},
		{virtual, "/queue/Consumer..VirtualTopic.x", "/queue/Consumer..VirtualTopic.x", "/queue/"},
		{virtual, "/queue/Consumer.A.B.VirtualTopic.x", "/queue/Consumer.A.B.VirtualTopic.x", "/queue/"},
		{virtual, "/topic/Consumer.A.VirtualTopic.x", "/topic/Consumer.A.VirtualTopic.x", "/topic/"},
		{exchanges, "/exchange/amq.topic/a.#", "/topic/a.#", "/topic/"},
		{exchanges, "/exchange/amq.fanout", "/topic/amq.fanout", "/exchange/"},
	} {
		route, err := c.spelling.Parse(c.text)
		if err != nil || route.Target().String() != c.target || route.Prefix != c.prefix {
			t.Errorf("%q is %+v (%v), want %q with the prefix %q", c.text, route, err, c.target, c.prefix)
		}
	}
}

func TestRefusalsNameCauseAndCure(t *testing.T) {
	for text, want := range map[string]string{
		" ":                        "such as /queue/orders",
		"/queue/":                  "not a whole name",
		"/subscription/":           "not a whole name",
		"/topic/a::":               "not a whole name",
		"::a":                      "not a whole name",
		"/queue/a\x00b":            `"/queue/a\x00b", not a name without a NUL`,
		"/subscription/a\x00":      "NUL",
		"/queue/\xff":              "UTF-8",
		"/temp-queue/a":            "Use the /reply-queue/ name",
		"/exchange/logs":           "there are no exchanges",
		"/exchange/amq.topic/\x1b": "Use /topic/\ufffd instead",
	} {
		_, err := address.Spelling{}.Resolve(text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", text, err, want)
		}
	}
}

func TestWhatTheEngineListsCanBeGivenBack(t *testing.T) {
	kinds := map[queue.Kind]address.Kind{
		queue.Queue: address.Queue, queue.Topic: address.Topic, queue.Temporary: address.Temporary, queue.Durable: address.Durable,
	}
	for theirs, ours := range kinds {
		for _, name := range []string{"a", "a::b", "a ", "/reply-queue/X", "a\x00"} {
			got, ok := address.Listed(queue.Address{Kind: theirs, Name: name}.String())
			if !ok || got != (address.Address{Kind: ours, Name: name}) || queue.Kind(got.Kind) != theirs {
				t.Errorf("%q of kind %d came back as %+v", name, theirs, got)
			}
		}
	}
}
