package config

import (
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/dialect"
	"github.com/stompd/stompd/queue"
)

// Setting is a flag, a variable and a key of the file under one name.
type Setting struct {
	Name  string
	Help  string
	Group string
	Value
}

// variable is the setting's name in the environment.
func (s Setting) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
}

// isSecret reports whether the value must never be shown.
func (s Setting) isSecret() bool { return s.Form == "SECRET" }

const (
	fileSetting    = "config"
	routingSetting = "default-routing-type"

	destinationsGroup = "Destinations"
)

type declaration struct {
	name  string
	value Value
	help  string
}

func group(title string, declarations []declaration) (settings []Setting) {
	for _, d := range declarations {
		settings = append(settings, Setting{d.name, d.help, title, d.value})
	}
	return settings
}

// Settings lists every setting, bound to its place in c.
func (c *Config) Settings() []Setting {
	return slices.Concat(c.nodeSettings(), c.accessSettings(), c.clusterSettings(), destinationSettings(&c.destination), c.clientSettings(), c.limitSettings())
}

func (c *Config) nodeSettings() []Setting {
	return group("Node", []declaration{
		{"data", text(&c.Data, "DIR", notEmpty), "The data directory. It is created if it is missing."},
		{"listen", list(&c.Listen, "HOST:PORT", 1, endpoint("listen")), "Where to serve STOMP and AMQP, over TCP and WebSocket. Put tls:// in front for TLS. May be repeated."},
		{"http", text(&c.HTTP, "HOST:PORT", endpoint("http")), "Where to serve the console, the API, metrics and health. Put https:// in front for TLS."},
		{fileSetting, text(&c.File, "FILE", nil), "A TOML file of settings."},
		{"standby", boolean(&c.Standby), "If the data directory is in use, wait, and take over when its process ends."},
		{"log-level", word(&c.LogLevel, "debug", "info", "warn", "error"), "The lowest level that is logged."},
		{"log-format", word(&c.LogFormat, "auto", "text", "json"), "The format of the log. With auto, it is text on a terminal and JSON otherwise."},
	})
}

func (c *Config) accessSettings() []Setting {
	return group("Access", []declaration{
		{"users", text(&c.Users, "FILE", nil), "The file of users and their rights, which stompd passwd writes. With it, everyone must log in."},
		{"allow-anonymous", boolean(&c.AllowAnonymous), "Allow listening on other addresses than loopback without users. Anyone may then connect."},
		{"allowed-hosts", list(&c.AllowedHosts, "HOST", 0, nil), "The host names by which the HTTP port is reached, if they have a dot, such as mq.example.com or *.example.com."},
		{"tls-cert", text(&c.TLS.Cert, "FILE", nil), "The certificate and its chain, for each TLS listener that does not name its own."},
		{"tls-key", text(&c.TLS.Key, "FILE", nil), "The certificate's private key, unless that is in the same file."},
		{"tls-client-ca", text(&c.TLS.ClientCA, "FILE", nil), "The authorities that sign client certificates. A certificate's common name is its user."},
	})
}

func (c *Config) clusterSettings() []Setting {
	return group("Cluster", []declaration{
		{"node", text(&c.Cluster.Node, "NAME", nil), "This member's name in the cluster."},
		{"cluster", list(&c.Cluster.Members, "NAME=HOST:PORT", 0, nil), "Every member, and the address at which the others reach it. Once the cluster exists, its stored list says who the members are."},
		{"witness", text(&c.Cluster.Witness, "NAME", nil), "The member that votes and holds no messages."},
		{"remote", list(&c.Cluster.Remote, "NAME", 0, nil), "The members that keep a copy but never vote, as at a second site."},
		{"cluster-secret", text(&c.Cluster.Secret, "SECRET", nil), "The secret by which members know each other. Other users can see a flag, so prefer the variable, or a file named by STOMPD_CLUSTER_SECRET_FILE."},
		{"cluster-secret-also", text(&c.Cluster.AlsoSecret, "SECRET", nil), "A second secret that is accepted from other members, while the secret is being changed."},
		{"failure-timeout", duration(&c.Cluster.FailureTimeout, 200), "How long a member may be silent before a backup takes over, or a pair goes solo. From 200ms to 1m."},
		{"allow-solo", boolean(&c.Cluster.AllowSolo), "Let the live node of a pair confirm messages with one copy while its backup is away."},
		{"catch-up-size", size(&c.Cluster.CatchUpBytes, 0), "How much journal is kept for a member that is away. Beyond that it needs a snapshot."},
	})
}

// destinationSettings are those that a pattern in the file may set too.
func destinationSettings(d *queue.Settings) []Setting {
	whenFull := choice(&d.WhenFull, []string{"block", "refuse", "drop-oldest"},
		[]queue.FullPolicy{queue.FullBlock, queue.FullRefuse, queue.FullDropOldest})
	whenUnrouted := choice(&d.WhenUnrouted, []string{"drop", "refuse", "dead-letter"},
		[]queue.UnroutedPolicy{queue.UnroutedDrop, queue.UnroutedRefuse, queue.UnroutedDeadLetter})
	return group(destinationsGroup, []declaration{
		{"id-cache-size", count(&d.IDCacheSize, 0), "How many duplicate ids a destination remembers. 0 turns detection off."},
		{"id-cache-min-age", duration(&d.IDCacheMinAge, 0), "Remember each duplicate id for at least this long, even beyond id-cache-size. 0 is off."},
		{"persist-id-cache", boolean(&d.PersistIDCache), "Keep duplicate ids across a restart or a takeover."},
		{"persist-delivery-count-before-delivery", boolean(&d.CountBeforeDelivery), "Record each delivery on disk before it is sent, so that redelivered is true after a crash."},
		{"redelivery-delay", duration(&d.RedeliveryDelay, 0), "How long a message waits after a NACK. It doubles with each failure."},
		{"max-redelivery-delay", duration(&d.MaxRedeliveryDelay, 0), "The longest that redelivery-delay grows to."},
		{"max-delivery-attempts", count(&d.MaxDeliveryAttempts, 0), "How many failures make a message a dead letter. 0 is no limit."},
		{"dead-letter-queue", queueName(&d.DeadLetterQueue, notEmpty), "The queue for dead letters. In it, {name} stands for the name of the destination that they leave."},
		{"expiry-queue", queueName(&d.ExpiryQueue, nil), "The queue for expired messages. It may use {name} too. Without one they are dropped."},
		{"last-value", boolean(&d.LastValue), "Keep only the newest message for each value of the header _AMQ_LVQ_NAME."},
		{"strict-group-order", boolean(&d.StrictGroupOrder), "Keep only one message of a group in flight, so that its order survives a NACK."},
		{"max-length", count(&d.MaxLength, 0), "The most messages that may wait in a queue. 0 is no limit."},
		{"max-size", size(&d.MaxBytes, 0), "The most bytes that may wait in a queue. 0 is no limit."},
		{"when-full", whenFull, "What happens to a send to a queue that has reached max-length or max-size."},
		{"message-ttl", duration(&d.MessageTTL, 0), "A message expires this long after it arrives, unless its own expiry is sooner. 0 is never."},
		{"auto-create", opposite(&d.DeclaredOnly), "Make a destination when a client names it. With false, only declared ones can be used."},
		{"when-unrouted", whenUnrouted, "What becomes of a topic's message that no subscriber takes."},
		{"allow-auto-ack", opposite(&d.NeedsAcks), "Allow ack:auto and pre-settled AMQP consumers. They lose messages if they die."},
	})
}

func (c *Config) clientSettings() []Setting {
	s := &c.Session
	q := &c.Queue
	routing := choice(&s.DefaultRouting, []string{"anycast", "multicast"}, []queue.Kind{queue.Queue, queue.Topic})
	return group("Clients", []declaration{
		{"dialect", word(&c.Dialect, dialect.Names()...), "The broker that clients were written for. For one listener, put ?dialect=NAME after its address."},
		{routingSetting, routing, "Whether a name with no prefix is a queue (anycast) or a topic (multicast). In the artemis dialect the default is multicast."},
		{"anycast-prefix", text(&s.AnycastPrefix, "PREFIX", nil), "A prefix of your own that marks a name as a queue's."},
		{"multicast-prefix", text(&s.MulticastPrefix, "PREFIX", nil), "A prefix of your own that marks a name as a topic's."},
		{"allowed-origins", list(&s.AllowedOrigins, "HOST", 0, nil), "Other sites whose pages may connect by WebSocket, such as app.example.com or *.example.com."},
		{"connect-timeout", duration(&s.ConnectTimeout, 1), "How long a new client has to send its CONNECT, or its AMQP login."},
		{"connection-ttl", duration(&s.ConnectionTTL, 0), "Disconnect a STOMP client without heart-beats that is silent for this long. 0 is off."},
		{"amqp-idle-timeout", duration(&c.AMQP.IdleTimeout, 0), "Disconnect an AMQP client that is silent for this long. It is asked to send something in half the time. 0 is off."},
		{"amqp-message-id-is-duplicate-id", boolean(&c.AMQP.MessageIDIsDuplicateID), "If an AMQP message has no duplicate id, use its message-id, so that a resend after a failover is dropped."},
		{"ack-timeout", duration(&q.AckTimeout, 0), "Disconnect a consumer that holds a message for this long without settling it. 0 is off."},
		{"block-timeout", duration(&q.BlockTimeout, 1), "How long a send waits for room in a full queue."},
		{"subscriber-buffer", size(&q.SubscriberBytes, 1), "How many bytes a plain topic subscriber may fall behind before publishers wait for it."},
		{"slow-consumer-timeout", duration(&q.SlowConsumerTimeout, 1), "How long publishers wait for a plain subscriber that is behind, before it is disconnected."},
		{"idle-queue-limit", duration(&q.IdleQueueLimit, 0), "Remove a queue that has been empty and unused for this long, unless it is declared. 0 is never."},
		{"id-cache-idle-limit", duration(&q.IDCacheIdleLimit, 1), "How long the duplicate ids of an unused destination are kept."},
	})
}

func (c *Config) limitSettings() []Setting {
	s := &c.Session
	q := &c.Queue
	return group("Limits", []declaration{
		{"max-body-size", size(&s.Limits.BodyBytes, 1), "The largest body of a message."},
		{"max-header-size", size(&s.Limits.HeaderBytes, 1), "The most bytes of headers in a frame."},
		{"max-headers", count(&s.Limits.Headers, 1), "The most headers in a frame."},
		{"max-connect-size", size(&s.ConnectBytes, 1), "The largest frame before login."},
		{"max-destination-size", size(&s.DestinationBytes, 1), "The longest name of a destination."},
		{"max-duplicate-id-size", size(&s.DuplicateIDBytes, 1), "The longest duplicate id."},
		{"max-selector-size", size(&s.SelectorBytes, 1), "The longest selector."},
		{"max-transactions", count(&s.Transactions, 1), "The most open transactions on one connection."},
		{"max-transaction-size", size(&s.TransactionBytes, 1), "The most bytes in all of one connection's open transactions."},
		{"max-transaction-frames", count(&s.TransactionFrames, 1), "The most frames in all of one connection's open transactions."},
		{"max-transaction-copies", count(&q.TransactionCopies, 1), "The most messages in a transaction. Each counts once for every queue or subscription that takes it."},
		{"max-subscriptions", count(&s.Subscriptions, 1), "The most subscriptions on one connection."},
		{"max-connections", count(&s.Connections, 1), "The most client connections."},
		{"max-destinations", count(&q.MaxDestinations, 1), "The most destinations."},
		{"max-memory", size(&s.MemoryBytes, 1<<20), "The most bytes of messages in memory, for all connections together."},
		{"id-cache-memory", size(&q.IDCacheBytes, 1), "The most memory for all duplicate caches together."},
		{"metrics-destinations", count(&c.MetricsDestinations, 0), "How many destinations have Prometheus series of their own. Those with the most messages get them."},
		{"min-free-disk", size(&c.MinFreeDisk, 0), "With less free disk space than this, sends fail with disk-full. Consuming still works."},
	})
}
