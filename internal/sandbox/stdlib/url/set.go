package url

import "strings"

// set is the setter of one of URL's attributes. A value that does not parse changes nothing.
func (u *record) set(attribute, value string) {
	clean := dropBreaks(value)
	hasAuthority := u.host != "" && u.scheme != "file"
	switch {
	case attribute == "protocol":
		u.setScheme(clean)
	case attribute == "username" && hasAuthority:
		u.username = userinfoSet.escape(value)
	case attribute == "password" && hasAuthority:
		u.password = userinfoSet.escape(value)
	case (attribute == "host" || attribute == "hostname") && !u.hasOpaquePath():
		_ = u.setHost(clean, attribute == "host")
	case attribute == "port" && hasAuthority && value == "":
		u.port = ""
	case attribute == "port" && hasAuthority:
		_ = u.parsePort(leadingDigits(clean))
	case attribute == "pathname" && !u.hasOpaquePath():
		u.startPath(clean)
	case attribute == "search" && value == "":
		u.query = ""
	case attribute == "search":
		u.setQuery("?" + dropBreaks(strings.TrimPrefix(value, "?")))
	case attribute == "hash" && value == "":
		u.fragment = ""
	case attribute == "hash":
		u.fragment = "#" + fragmentSet.escape(dropBreaks(strings.TrimPrefix(value, "#")))
	}
}

func (u *record) hasCredentialsOrPort() bool {
	return u.username != "" || u.password != "" || u.port != ""
}

func (u *record) setScheme(text string) {
	scheme, _, found := cutScheme(text + ":")
	if !found || isSpecial(scheme) != isSpecial(u.scheme) ||
		scheme == "file" && u.hasCredentialsOrPort() || u.scheme == "file" && u.host == "" {
		return
	}
	u.scheme = scheme
	u.dropDefaultPort()
}

func (u *record) setHost(text string, withPort bool) error {
	text, _ = cutBefore(text, u.slashes()+"?#")
	if u.scheme == "file" {
		return u.parseHost(text)
	}
	host, port, hasPort := cutPort(text)
	if hasPort && !withPort || host == "" && (hasPort || u.hasCredentialsOrPort()) {
		return errInvalid
	}
	if err := u.parseHost(host); err != nil || !hasPort {
		return err
	}
	return u.parsePort(leadingDigits(port))
}
