package session

// header is a header that the broker reads or owns.
type header uint8

const (
	hOther header = iota // any that it does not know

	// The broker owns these. They are dropped from a SEND.
	hDestination
	hReceipt
	hContentLength
	hTransaction
	hMessageID
	hSubscription
	hAck
	hRedelivered
	hDeliveryCount
	hTimestamp
	hStableID
	hAfterFailover
	hOriginalDestination
	hOriginalSubscription
	hDeadLetterReason
	hBrowser
	hResentSince

	// These travel with the message.
	hDuplicateID
	hHornetQDuplicateID
	hDedupID
	hReplyTo
	hPriority
	hExpires
	hExpiration
	hScheduledDelay
	hScheduledTime
	hArtemisScheduledTime
	hScheduledCron
	hScheduledRepeat
	hDelay
	hJMSGroup
	hAMQGroup
	hLastValue
	hDestinationType

	// These mean nothing on a SEND, and travel too.
	hID
	hSubscriptionType
	hSelector
	hPrefetchCount
	hPrefetchSize
	hWindowSize
	hExclusive
	hNoLocal
	hActiveMQNoLocal
	hSubscriptionName
	hSubscriberName
	hActiveMQSubscriptionName
	hDurable
	hPersistent
	hAutoDelete
	hQueueName
	hRequeue
	hRedeliver
	hAcceptVersion
	hHeartBeat
	hLogin
	hPasscode
	hClientID
	hWantPosition
	hReplacesSession

	headerCount
)

func (h header) owned() bool { return h >= hDestination && h <= hResentSince }

func (h header) String() string { return headerNames[h] }

var headerNames = [headerCount]string{
	hDestination:          "destination",
	hReceipt:              "receipt",
	hContentLength:        "content-length",
	hTransaction:          "transaction",
	hMessageID:            "message-id",
	hSubscription:         "subscription",
	hAck:                  "ack",
	hRedelivered:          "redelivered",
	hDeliveryCount:        "delivery-count",
	hTimestamp:            "timestamp",
	hStableID:             "stable-id",
	hAfterFailover:        "after-failover",
	hOriginalDestination:  "original-destination",
	hOriginalSubscription: "original-subscription",
	hDeadLetterReason:     "dead-letter-reason",
	hBrowser:              "browser",
	hResentSince:          "resent-since",

	hDuplicateID:          "_AMQ_DUPL_ID",
	hHornetQDuplicateID:   "_HQ_DUPL_ID",
	hDedupID:              "dedup-id",
	hReplyTo:              "reply-to",
	hPriority:             "priority",
	hExpires:              "expires",
	hExpiration:           "expiration",
	hScheduledDelay:       "AMQ_SCHEDULED_DELAY",
	hScheduledTime:        "AMQ_SCHEDULED_TIME",
	hArtemisScheduledTime: "_AMQ_SCHED_DELIVERY",
	hScheduledCron:        "AMQ_SCHEDULED_CRON",
	hScheduledRepeat:      "AMQ_SCHEDULED_REPEAT",
	hDelay:                "x-delay",
	hJMSGroup:             "JMSXGroupID",
	hAMQGroup:             "_AMQ_GROUP_ID",
	hLastValue:            "_AMQ_LVQ_NAME",
	hDestinationType:      "destination-type",

	hID:                       "id",
	hSubscriptionType:         "subscription-type",
	hSelector:                 "selector",
	hPrefetchCount:            "prefetch-count",
	hPrefetchSize:             "activemq.prefetchSize",
	hWindowSize:               "consumer-window-size",
	hExclusive:                "activemq.exclusive",
	hNoLocal:                  "no-local",
	hActiveMQNoLocal:          "activemq.noLocal",
	hSubscriptionName:         "durable-subscription-name",
	hSubscriberName:           "durable-subscriber-name",
	hActiveMQSubscriptionName: "activemq.subscriptionName",
	hDurable:                  "durable",
	hPersistent:               "persistent",
	hAutoDelete:               "auto-delete",
	hQueueName:                "x-queue-name",
	hRequeue:                  "requeue",
	hRedeliver:                "redeliver",
	hAcceptVersion:            "accept-version",
	hHeartBeat:                "heart-beat",
	hLogin:                    "login",
	hPasscode:                 "passcode",
	hClientID:                 "client-id",
	hWantPosition:             "want-position",
	hReplacesSession:          "replaces-session",
}

// headersByLength leaves a few names to compare, which is quicker than hashing one.
var headersByLength = func() (table [32][]header) {
	for h := hOther + 1; h < headerCount; h++ {
		length := len(headerNames[h])
		table[length] = append(table[length], h)
	}
	return table
}()

func findHeader(name []byte) header {
	if len(name) < len(headersByLength) {
		for _, h := range headersByLength[len(name)] {
			if known := headerNames[h]; name[0] == known[0] && string(name) == known {
				return h
			}
		}
	}
	return hOther
}
