package selector

// standardNames maps the names of JMS and Artemis to the STOMP headers that say the same.
var standardNames = map[string]expr{
	"JMSCorrelationID": header("correlation-id"),
	"JMSDeliveryMode":  persistence{"PERSISTENT", "NON_PERSISTENT"},
	"JMSExpiration":    expiry,
	"JMSMessageID":     header("message-id"),
	"JMSPriority":      header("priority"),
	"JMSReplyTo":       header("reply-to"),
	"JMSTimestamp":     header("timestamp"),
	"JMSType":          fallback{header("type"), header("JMSType")},
	"JMSXGroupID":      group,

	"AMQDurable":    persistence{"DURABLE", "NON_DURABLE"},
	"AMQExpiration": expiry,
	"AMQGroupID":    group,
	"AMQPriority":   header("priority"),
	"AMQTimestamp":  header("timestamp"),
}

var (
	expiry = fallback{header("expires"), intValue(0)}
	group  = fallback{header("JMSXGroupID"), header("_AMQ_GROUP_ID")}
)

// unavailableNames mean something on other brokers. As headers they would quietly be NULL.
var unavailableNames = []string{
	"JMSDestination", "JMSRedelivered", "JMSXDeliveryCount", "AMQAddress", "AMQSize", "AMQUserID",
}

func lookUp(name string) expr {
	if e, ok := standardNames[name]; ok {
		return e
	}
	return header(name)
}

type header string

func (h header) eval(m Message) value {
	if s, ok := m.Header(string(h)); ok {
		return value{kind: untyped, s: s}
	}
	return value{}
}

type fallback struct{ first, otherwise expr }

func (f fallback) eval(m Message) value {
	if v := f.first.eval(m); v.kind != null {
		return v
	}
	return f.otherwise.eval(m)
}

// A persistence names what the sender asked for. It has no bearing on whether the message is stored.
type persistence struct{ on, off string }

func (p persistence) eval(m Message) value {
	if header("persistent").eval(m).truth() == yes {
		return value{kind: text, s: p.on}
	}
	return value{kind: text, s: p.off}
}
