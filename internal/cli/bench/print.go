package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// Print runs a workload and writes its result to out. Unless it is nil, terminal gets a progress
// line meanwhile.
func Print(ctx context.Context, config Config, asJSON bool, out, terminal io.Writer) error {
	const clearLine = "\r\x1b[K"
	if terminal != nil {
		config.Progress = func(elapsed time.Duration, confirmed, consumed uint64) {
			fmt.Fprintf(terminal, clearLine+"%4.0f s  %d confirmed  %d consumed  %.0f msg/s",
				elapsed.Seconds(), confirmed, consumed, float64(config.through(confirmed, consumed))/elapsed.Seconds())
		}
	}
	result, failure := Run(ctx, config)
	if terminal != nil {
		fmt.Fprint(terminal, clearLine)
	}
	var err error
	switch {
	case result == nil:
	case asJSON:
		err = json.NewEncoder(out).Encode(result)
	default:
		_, err = fmt.Fprint(out, result)
	}
	return errors.Join(failure, err)
}
