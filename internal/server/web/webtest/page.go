// Package webtest drives the web page in Chromium.
package webtest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/web"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/testkit"
)

// Page is the web page, open in Chromium.
type Page struct {
	testing.TB
	browser context.Context
}

// Open serves the page beside an API, and shows it to a browser that can reach nothing else.
func Open(t testing.TB, api http.Handler) Page {
	t.Helper()
	chromium := testkit.Program(t, "chromium")
	mux := http.NewServeMux()
	mux.Handle("/", web.Handler())
	mux.Handle(wire.Base+"/", api)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	p := Page{t, ctx}
	p.Do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(server.URL))
	return p
}

// Do runs actions that must succeed.
func (p Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	require.NoError(p, chromedp.Do(p.browser, actions...))
}

// Evaluate returns the value of a JavaScript expression.
func Evaluate[T any](p Page, format string, args ...any) T {
	p.Helper()
	value, err := chromedp.Run(p.browser, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	require.NoError(p, err)
	return value
}

// Until waits for a condition, through reloads, and fails with what the page shows.
func (p Page) Until(format string, args ...any) {
	p.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds, _ := chromedp.Run(p.browser, chromedp.Evaluate[bool]("Boolean("+condition+")")); holds {
			return
		}
	}
	p.Fatalf("never true: %s\nThe page shows:\n%s", condition, Evaluate[string](p, "document.body.innerText"))
}

// Sees waits until an element is visible and has the text.
func (p Page) Sees(selector, text string) {
	p.Helper()
	p.Until("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))", selector, text)
}

// Press clicks the visible button that a screen reader would call label. Lists are redrawn at any
// moment, so it is found and clicked in one go.
func (p Page) Press(label string) {
	p.Helper()
	p.Until("[...document.querySelectorAll('button')].filter((b) => b.checkVisibility() && (b.ariaLabel ?? b.innerText) === %q).map((b) => b.click()).length", label)
}

// Fill types over what a field holds.
func (p Page) Fill(id, text string) {
	p.Helper()
	p.Until("document.getElementById(%q).checkVisibility()", id)
	Evaluate[bool](p, "(document.getElementById(%q).select(), true)", id)
	p.Do(chromedp.Focus(chromedp.ID(id)), chromedp.KeyEvent(text))
}

// SignIn submits a token.
func (p Page) SignIn(token string) {
	p.Helper()
	p.Fill("token", token+"\r")
}

// Picture saves a screenshot of an element if BILLET_SCREENSHOTS names a folder. That is how the ones in the docs are made.
func (p Page) Picture(name, selector string) {
	if dir := os.Getenv("BILLET_SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(p.browser, chromedp.Screenshot(chromedp.CSS(selector)))
		require.NoError(p, err)
		require.NoError(p, os.WriteFile(dir+"/"+name+".png", image, 0o600))
	}
}
