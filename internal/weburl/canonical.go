package weburl

import "cmp"

// Canonicalize returns an attribute's text, which is not empty, as a URL with that scheme would have it. If the
// scheme is not known, the URL is a special one with no default port. It is for URLPattern.
func Canonicalize(attribute, text, scheme string) (string, error) {
	u := URL{Scheme: "https", HasHost: true}
	clean := dropBreaks(text)
	switch attribute {
	case "protocol":
		parsed, err := Parse(text+"://dummy.invalid/", nil)
		if err != nil {
			return "", err
		}
		return parsed.Scheme, nil
	case "username", "password":
		return userinfoSet.escape(text), nil
	case "hostname":
		err := u.setHost(clean, false)
		return u.Host, err
	case "port":
		u.Scheme = scheme
		err := u.parsePort(leadingDigits(clean))
		return u.Port, err
	case "search":
		return specialQuerySet.escape(clean), nil
	case "hash":
		return fragmentSet.escape(clean), nil
	}
	switch {
	case !IsSpecial(cmp.Or(scheme, u.Scheme)):
		path, rest := cutBefore(clean, "?#")
		return opaquePath(path, rest != ""), nil
	case text[0] == '/':
		u.startPath(clean)
		return u.Path, nil
	}
	u.startPath("/-" + clean) // so that it gains no slash, and a dot at its start is kept
	return u.Path[min(2, len(u.Path)):], nil
}
