package openapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/peterhellberg/link"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/redact"
)

// notePages has a run end with a warning if it has left a next page unread. A program that reads them all hears nothing.
func (op *operation) notePages(ctx context.Context, asked *url.URL, response *http.Response, secrets redact.Secrets) {
	dispatch.Settle(ctx, pageKey(asked, asked.Query()))
	next := link.ParseResponse(response)["next"]
	if next == nil {
		return
	}
	target, err := asked.Parse(next.URI)
	if err != nil {
		return
	}

	// The link may spell the path in another way, and add a page size. What counts is the call that the program would make.
	query := asked.Query()
	var changes []string
	for _, p := range op.parameters {
		value := target.Query().Get(p.name)
		if p.in == inQuery && value != "" && value != query.Get(p.name) && !isPageSize(p.name) {
			query.Set(p.name, value)
			changes = append(changes, p.key+" = "+secrets.Hide(shorten(value, 500)))
		}
	}
	how := "call it again with " + strings.Join(changes, " and ")
	if changes == nil {
		query = target.Query()
		how = "its address is " + secrets.Hide(shorten(target.RequestURI(), 500))
	}
	const format = "%s returned one page, and there is a next page that the program did not read: %s. codemode.raw shows each page's link, in headers.link"
	dispatch.Remind(ctx, pageKey(asked, query), fmt.Sprintf(format, names.Identifier(op.name), how))
}

func pageKey(asked *url.URL, query url.Values) string {
	return asked.Host + asked.Path + "?" + query.Encode()
}

func isPageSize(name string) bool {
	return slices.Contains([]string{"limit", "perpage", "pagesize", "size", "count", "top", "maxresults"}, names.Bare(name))
}
