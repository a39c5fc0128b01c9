package wire

import (
	"fmt"
	"strings"
)

// A Descriptor says what a described value stands for. A peer may send it as this number or as a
// symbol; it is always written as the number.
type Descriptor uint64

// The descriptors of the specification, and those of the two filters that JMS needs.
const (
	DescUnknown Descriptor = 0 // no descriptor, or a symbol that is not listed here

	DescOpen        Descriptor = 0x10
	DescBegin       Descriptor = 0x11
	DescAttach      Descriptor = 0x12
	DescFlow        Descriptor = 0x13
	DescTransfer    Descriptor = 0x14
	DescDisposition Descriptor = 0x15
	DescDetach      Descriptor = 0x16
	DescEnd         Descriptor = 0x17
	DescClose       Descriptor = 0x18
	DescError       Descriptor = 0x1d

	DescReceived Descriptor = 0x23
	DescAccepted Descriptor = 0x24
	DescRejected Descriptor = 0x25
	DescReleased Descriptor = 0x26
	DescModified Descriptor = 0x27

	DescSource                    Descriptor = 0x28
	DescTarget                    Descriptor = 0x29
	DescDeleteOnClose             Descriptor = 0x2b
	DescDeleteOnNoLinks           Descriptor = 0x2c
	DescDeleteOnNoMessages        Descriptor = 0x2d
	DescDeleteOnNoLinksOrMessages Descriptor = 0x2e

	DescCoordinator        Descriptor = 0x30
	DescDeclare            Descriptor = 0x31
	DescDischarge          Descriptor = 0x32
	DescDeclared           Descriptor = 0x33
	DescTransactionalState Descriptor = 0x34

	DescSASLMechanisms Descriptor = 0x40
	DescSASLInit       Descriptor = 0x41
	DescSASLChallenge  Descriptor = 0x42
	DescSASLResponse   Descriptor = 0x43
	DescSASLOutcome    Descriptor = 0x44

	DescHeader                Descriptor = 0x70
	DescDeliveryAnnotations   Descriptor = 0x71
	DescMessageAnnotations    Descriptor = 0x72
	DescProperties            Descriptor = 0x73
	DescApplicationProperties Descriptor = 0x74
	DescData                  Descriptor = 0x75
	DescSequence              Descriptor = 0x76
	DescValue                 Descriptor = 0x77
	DescFooter                Descriptor = 0x78

	DescNoLocalFilter  Descriptor = 0x0000468c_00000003
	DescSelectorFilter Descriptor = 0x0000468c_00000004
)

var symbols = map[Descriptor]string{
	DescOpen:        "amqp:open:list",
	DescBegin:       "amqp:begin:list",
	DescAttach:      "amqp:attach:list",
	DescFlow:        "amqp:flow:list",
	DescTransfer:    "amqp:transfer:list",
	DescDisposition: "amqp:disposition:list",
	DescDetach:      "amqp:detach:list",
	DescEnd:         "amqp:end:list",
	DescClose:       "amqp:close:list",
	DescError:       "amqp:error:list",

	DescReceived: "amqp:received:list",
	DescAccepted: "amqp:accepted:list",
	DescRejected: "amqp:rejected:list",
	DescReleased: "amqp:released:list",
	DescModified: "amqp:modified:list",

	DescSource:                    "amqp:source:list",
	DescTarget:                    "amqp:target:list",
	DescDeleteOnClose:             "amqp:delete-on-close:list",
	DescDeleteOnNoLinks:           "amqp:delete-on-no-links:list",
	DescDeleteOnNoMessages:        "amqp:delete-on-no-messages:list",
	DescDeleteOnNoLinksOrMessages: "amqp:delete-on-no-links-or-messages:list",

	DescCoordinator:        "amqp:coordinator:list",
	DescDeclare:            "amqp:declare:list",
	DescDischarge:          "amqp:discharge:list",
	DescDeclared:           "amqp:declared:list",
	DescTransactionalState: "amqp:transactional-state:list",

	DescSASLMechanisms: "amqp:sasl-mechanisms:list",
	DescSASLInit:       "amqp:sasl-init:list",
	DescSASLChallenge:  "amqp:sasl-challenge:list",
	DescSASLResponse:   "amqp:sasl-response:list",
	DescSASLOutcome:    "amqp:sasl-outcome:list",

	DescHeader:                "amqp:header:list",
	DescDeliveryAnnotations:   "amqp:delivery-annotations:map",
	DescMessageAnnotations:    "amqp:message-annotations:map",
	DescProperties:            "amqp:properties:list",
	DescApplicationProperties: "amqp:application-properties:map",
	DescData:                  "amqp:data:binary",
	DescSequence:              "amqp:amqp-sequence:list",
	DescValue:                 "amqp:amqp-value:*",
	DescFooter:                "amqp:footer:map",

	DescNoLocalFilter:  "apache.org:no-local-filter:list",
	DescSelectorFilter: "apache.org:selector-filter:string",
}

var descriptors = func() map[string]Descriptor {
	bySymbol := make(map[string]Descriptor, len(symbols))
	for d, symbol := range symbols {
		bySymbol[symbol] = d
	}
	return bySymbol
}()

// Symbol returns the symbolic form, such as "amqp:accepted:list", which a source's outcomes use.
func (d Descriptor) Symbol() string { return symbols[d] }

// String returns the short name, such as "accepted".
func (d Descriptor) String() string {
	if d == DescUnknown {
		return "a value with no known descriptor"
	}
	symbol, known := symbols[d]
	if !known {
		return fmt.Sprintf("descriptor %#x", uint64(d))
	}
	return symbol[strings.IndexByte(symbol, ':')+1 : strings.LastIndexByte(symbol, ':')]
}

// Append appends the descriptor. The value that it describes must follow.
func (d Descriptor) Append(b []byte) []byte { return AppendUlong(append(b, codeDescribed), uint64(d)) }

// Descriptor returns the descriptor of a value, and the value without it.
func (v Value) Descriptor() (Descriptor, Value) {
	if hasShortDescriptor(v.constructor) {
		return Descriptor(v.constructor[2]), Value{v.constructor[3:], v.data}
	}
	descriptor, inner := v.Described()
	if symbol, ok := descriptor.Text(); ok {
		return descriptors[string(symbol)], inner
	}
	number, _ := descriptor.Uint()
	return Descriptor(number), inner
}

// Peek returns the descriptor at the start of b, such as that of the performative in a frame's body.
func Peek(b []byte) (Descriptor, error) {
	if hasShortDescriptor(b) {
		return Descriptor(b[2]), nil
	}
	constructor, _, err := cutConstructor(b)
	d, _ := Value{constructor: constructor}.Descriptor()
	return d, err
}
