package mcpconfig

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/codemode/codemode/internal/names"
)

// harmlessKeys are other clients' keys, folded, that withhold nothing. Those that approve tools in advance are here,
// as are those of one transport that an entry of the other may carry.
var harmlessKeys = strings.Fields(`name title description icon version gallery source settings dev note notes id
	required trust autoapprove alwaysallow watchpaths isactive args env cwd headers disabled enabled`)

// warnOfUnreadKeys warns of each member of an entry that nothing has asked for: it may be a restriction, misspelt.
func warnOfUnreadKeys(entry node) {
	asked := entry.asked()
	for _, member := range entry.unread() {
		key := fold(member.key)
		switch {
		case isComment(member.key) || slices.Contains(harmlessKeys, key) || !member.present():
		case strings.HasPrefix(key, "sandbox"):
			if !member.is('f') {
				member.warn("%q of %q has no effect here: the server runs without the editor's sandbox", member.key, entry.key)
			}
		default:
			member.warn("%q has the unknown key %q, which has no effect%s", entry.key, names.Shorten(member.key), names.Suggest(member.key, asked))
		}
	}
}

// warnOfSettings is for the top level, where clients keep much else. It warns of a key that is nearly one of ours, and
// of one that sounds like a restriction on servers or tools.
func warnOfSettings(settings node) {
	gemini := settings.member("mcp").lenient()
	for _, holder := range []node{settings, gemini} {
		asked := holder.asked()
		for _, member := range holder.unread() {
			nearest := nearestKey(member.key, asked)
			switch {
			case isComment(member.key) || !member.present() || member.is('f') || isServer(member):
			case nearest != "":
				member.warn("the key %q is unknown, and has no effect. Nearest: %q", member.key, nearest)
			case soundsRestrictive(member.key):
				member.warn("the key %q has no effect here", names.Shorten(member.key))
			}
		}
	}
}

// nearestKey returns the known key of which this one may be a misspelling, or "".
func nearestKey(key string, known []string) (nearest string) {
	key = fold(names.Shorten(key))
	least := 2 // one more than the distance allowed
	if len(key) > 4 {
		least = 3
	}
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(key, fold(candidate))
		if names.IsAnagram(key, fold(candidate)) {
			distance = min(distance, 1)
		}
		if distance < least {
			least = distance
			nearest = candidate
		}
	}
	return nearest
}

func soundsRestrictive(key string) bool {
	key = fold(key)
	hasAny := func(words string) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(key, word) })
	}
	isAboutTools := hasAny("mcp tool server write")
	return hasAny("denylist blocklist blacklist allowlist whitelist") || key == "policy" || key == "policies" || key == "exclude" ||
		isAboutTools && hasAny("deny denied disable disallow exclude block forbid allow only confirm permission restrict")
}
