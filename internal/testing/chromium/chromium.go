//go:build browser

// Package chromium starts the headless browser that tests drive.
package chromium

import (
	"context"

	"github.com/chromedp/chromedp"

	"github.com/stompd/stompd/internal/testing/process"
)

// Start returns the context of a first tab. program is what process.NeedTool has found.
func Start(ctx context.Context, program string) (tab context.Context, stop func()) {
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(process.Patience),
		// Whatever else the browser would like to fetch, it reaches only this machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Env("LC_ALL=C.UTF-8", "LANGUAGE=en_US"),
	)...)
	tab, closeTab := chromedp.NewContext(ctx)
	return tab, func() {
		closeTab()
		stopBrowser()
	}
}
