package report

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// markup tries to leave each place where the page puts text, then to run and to fetch from the test's own server.
const markup = `"'></title></style></svg></bdi></table><script>window.ran = true</script>` +
	`<img src="/image" onerror="window.ran = true"><link rel="stylesheet" href="/style">&lt;{{.}}<!--`

func TestInABrowser(t *testing.T) {
	browser := startBrowser(t)

	t.Run("markup stays text, with no help from the policy", func(t *testing.T) {
		const elements = `[...document.querySelectorAll("*")].map(e => [e.tagName, ...e.getAttributeNames()].join(" "))`
		for _, fill := range []func(string) Page{fullPage, domainPage} {
			open(browser, t, render(t, fill("plain")))
			plain := evaluate[[]string](browser, t, elements)

			requests := open(browser, t, withoutPolicy(t, render(t, fill(markup))))
			assert.Equal(t, plain, evaluate[[]string](browser, t, elements))
			assert.Equal(t, []string{markup, markup, markup, markup},
				evaluate[[]string](browser, t, `[...document.querySelectorAll("samp")].map(e => e.innerText)`))
			assert.False(t, evaluate[bool](browser, t, `"ran" in window`))
			assert.Empty(t, requests)
		}
	})

	t.Run("the policy stops markup that got in", func(t *testing.T) {
		broken := strings.Replace(render(t, fullPage("plain")), "<main>", "<main>"+markup+"-->", 1)
		open(browser, t, broken)
		assert.False(t, evaluate[bool](browser, t, `"ran" in window`))

		requests := open(browser, t, withoutPolicy(t, broken))
		assert.True(t, evaluate[bool](browser, t, `"ran" in window`), "the markup is harmless, so it tests nothing")
		assert.ElementsMatch(t, []string{"/image", "/style"}, requests)
	})

	t.Run("nothing overflows", func(t *testing.T) {
		const overflowing = `[...document.querySelectorAll("main :not(style)")].filter(e => {
			const edge = (e.closest("svg.chart") ?? document.body).getBoundingClientRect(), box = e.getBoundingClientRect()
			const spills = e instanceof HTMLElement && e.clientWidth > 0 && e.scrollWidth > e.clientWidth
			return spills || box.left < edge.left || box.right > edge.right
		}).map(e => e.outerHTML.slice(0, 80))`
		for _, text := range []string{strings.Repeat("W", 1024), "a" + strings.Repeat(" ", 1024) + "b"} {
			open(browser, t, render(t, fullPage(text)))
			for _, width := range []int64{320, 660, 1280} {
				require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(width, 640, chromedp.EmulateMobile)))
				assert.Empty(t, evaluate[[]string](browser, t, overflowing), "at %d pixels", width)
				assert.Equal(t, width, evaluate[int64](browser, t, `document.documentElement.scrollWidth`))
			}
		}
	})

	t.Run("a dark screen gets a dark page, and paper never does", func(t *testing.T) {
		open(browser, t, render(t, fullPage("plain")))
		for media, white := range map[string]bool{"screen": false, "print": true} {
			_, err := chromedp.Call(browser, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
			})
			require.NoError(t, err)
			background := evaluate[string](browser, t, `getComputedStyle(document.body).backgroundColor`)
			assert.Equal(t, white, background == "rgb(255, 255, 255)", "%s is %s", media, background)
		}
	})
}

func domainPage(text string) Page {
	page := fullPage(text)
	page.Mark = Mark{Text: text, Domain: text}
	return page
}

func withoutPolicy(t *testing.T, html string) string {
	t.Helper()
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)
	require.Regexp(t, policy, html)
	return policy.ReplaceAllString(html, `<meta http-equiv="" content="">`)
}

// findBrowser looks where hack/make/browser.mk does.
func findBrowser(t *testing.T) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if chosen := os.Getenv("CHROME"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("no browser found: run `make test-browser`, or set CHROME to the path of Chromium or Chrome")
	return ""
}

// startBrowser leaves the sandbox to chromedp, which turns it off for root alone.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	browser, stop := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(
		chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU,
		// The browser's own services stay off the network.
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	))
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// open loads a page, and gives what else it asked for while loading, from any server.
func open(browser context.Context, t *testing.T, html string) []string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, html)
	}))
	defer server.Close()

	var requests []string
	var lock sync.Mutex
	listening, stop := context.WithCancel(browser)
	defer stop()
	require.NoError(t, chromedp.Listen(listening, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			lock.Lock()
			defer lock.Unlock()
			// The browser asks for an icon by itself.
			path := strings.TrimPrefix(sent.Request.URL, server.URL)
			if path != "/" && !strings.HasSuffix(path, "/favicon.ico") {
				requests = append(requests, path)
			}
		}
	}))
	require.NoError(t, chromedp.Do(browser, chromedp.Navigate(server.URL)))
	lock.Lock()
	defer lock.Unlock()
	return requests
}

func evaluate[T any](browser context.Context, t *testing.T, expression string) T {
	t.Helper()
	value, err := chromedp.Run(browser, chromedp.Evaluate[T](expression))
	require.NoError(t, err)
	return value
}
