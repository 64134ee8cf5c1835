package mcp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
)

var promptField = regexp.MustCompile(`name="prompt" value="(\w+)"`)

// browse stands for a person with a browser: it follows redirects, and fills in the forms of oidc-provider.
func browse(page string) error {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return err
	}
	browser := &http.Client{Jar: jar}
	response, err := browser.Get(page)
	for err == nil {
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
		prompt := promptField.FindSubmatch(body)
		if prompt == nil {
			return nil
		}
		form := url.Values{"prompt": {string(prompt[1])}, "login": {"account-1"}, "password": {"any"}}
		response, err = browser.PostForm(response.Request.URL.String(), form)
	}
	return err
}
