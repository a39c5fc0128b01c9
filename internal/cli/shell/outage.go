package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/cli/outage"
)

// explainSilence says why dialling has timed out. reached is whether any address accepted a connection.
func (c Connection) explainSilence(ctx context.Context, timedOut error, reached bool) error {
	cause := strings.TrimSuffix(timedOut.Error(), ": "+context.DeadlineExceeded.Error())
	if strings.Contains(cause, "tls: ") {
		return fmt.Errorf("%s. %s", cause, tlsAdvice)
	}
	if !reached {
		return fmt.Errorf("%s within %v. Start one with `stompd serve`, or give its --address", cause, c.Timeout)
	}
	why := c.askOutage(ctx)
	if why != nil {
		return fmt.Errorf("%s within %v. %w", cause, c.Timeout, why)
	}
	return fmt.Errorf("%s within %v. Something listens there: check --address, or if that is a member of a cluster, see `stompd cluster status`",
		cause, c.Timeout)
}

func (c Connection) askOutage(ctx context.Context) error {
	return outage.Ask(ctx, client.Config{Addresses: c.Addresses, Login: c.Login, Passcode: c.Passcode, TLS: c.TLS})
}
