package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stompd/stompd/client"
)

// outagePatience is how long past the timeout a command may take to learn why no broker served it.
const outagePatience = time.Second

// explainSilence says why dialling has timed out. reached is whether any address accepted a connection.
func (c Connection) explainSilence(ctx context.Context, timedOut error, reached bool) error {
	cause := strings.TrimSuffix(timedOut.Error(), ": "+context.DeadlineExceeded.Error())
	if strings.Contains(cause, "tls: ") {
		return fmt.Errorf("%s. %s", cause, tlsAdvice)
	}
	if !reached {
		return fmt.Errorf("%s within %v. Start one with `stompd serve`, or give its --address", cause, c.Timeout)
	}
	if outage := c.askOutage(ctx); outage != nil {
		return fmt.Errorf("%s within %v. %w", cause, c.Timeout, outage)
	}
	return fmt.Errorf("%s within %v. Something listens there: check --address, or if that is a member of a cluster, see `stompd cluster status`",
		cause, c.Timeout)
}

// askOutage returns what a member of a cluster says of having no live node, or nil if none says so.
func (c Connection) askOutage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, outagePatience)
	defer cancel()
	broker, err := client.Dial(ctx, client.Config{
		Addresses: c.Addresses, Login: c.Login, Passcode: c.Passcode, TLS: c.TLS,
		Header: map[string]string{"explain-outage": "true"},
	})
	if err == nil {
		_ = broker.Close(ctx) // it came too late, and nothing was sent
		return nil
	}
	refusal, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok:
		return nil
	case refusal.Code == "cluster-down":
		return errors.New(refusal.Message + ". " + refusal.Advice)
	default:
		return explain(err) // such as a wrong password, which keeps the member from saying more
	}
}
