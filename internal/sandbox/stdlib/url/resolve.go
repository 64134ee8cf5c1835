package url

// Resolve returns the URL that a reference stands for, without its fragment. It is for redirects, which the pool's
// side follows. The caller bounds the input.
func Resolve(base, reference string) (string, error) {
	u, err := parse(base, nil)
	if err == nil {
		u, err = parse(reference, u)
	}
	if err != nil {
		return "", err
	}
	return u.head() + u.path + u.query, nil
}
