package weburl

import "strings"

// Set is the setter of one of URL's attributes. A value that does not parse changes nothing.
func (u *URL) Set(attribute, value string) {
	clean := dropBreaks(value)
	hasAuthority := u.Host != "" && u.Scheme != "file"
	switch {
	case attribute == "protocol":
		u.setScheme(clean)
	case attribute == "username" && hasAuthority:
		u.Username = userinfoSet.escape(value)
	case attribute == "password" && hasAuthority:
		u.Password = userinfoSet.escape(value)
	case (attribute == "host" || attribute == "hostname") && !u.HasOpaquePath():
		_ = u.setHost(clean, attribute == "host")
	case attribute == "port" && hasAuthority && value == "":
		u.Port = ""
	case attribute == "port" && hasAuthority:
		_ = u.parsePort(leadingDigits(clean))
	case attribute == "pathname" && !u.HasOpaquePath():
		u.startPath(clean)
	case attribute == "search" && value == "":
		u.Query = ""
	case attribute == "search":
		u.setQuery("?" + dropBreaks(strings.TrimPrefix(value, "?")))
	case attribute == "hash" && value == "":
		u.Fragment = ""
	case attribute == "hash":
		u.Fragment = "#" + fragmentSet.escape(dropBreaks(strings.TrimPrefix(value, "#")))
	}
}

func (u *URL) hasCredentialsOrPort() bool {
	return u.Username != "" || u.Password != "" || u.Port != ""
}

func (u *URL) setScheme(text string) {
	scheme, _, found := cutScheme(text + ":")
	if !found || IsSpecial(scheme) != IsSpecial(u.Scheme) ||
		scheme == "file" && u.hasCredentialsOrPort() || u.Scheme == "file" && u.Host == "" {
		return
	}
	u.Scheme = scheme
	u.dropDefaultPort()
}

func (u *URL) setHost(text string, withPort bool) error {
	text, _ = cutBefore(text, u.slashes()+"?#")
	if u.Scheme == "file" {
		return u.parseHost(text)
	}
	host, port, hasPort := cutPort(text)
	if hasPort && !withPort || host == "" && (hasPort || u.hasCredentialsOrPort()) {
		return ErrInvalid
	}
	if err := u.parseHost(host); err != nil || !hasPort {
		return err
	}
	return u.parsePort(leadingDigits(port))
}
