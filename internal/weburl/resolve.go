package weburl

// Resolve returns the URL that a reference stands for, without its fragment. It is for redirects, which the pool's
// side follows. The caller bounds the input.
func Resolve(base, reference string) (string, error) {
	u, err := Parse(base, nil)
	if err == nil {
		u, err = Parse(reference, u)
	}
	if err != nil {
		return "", err
	}
	return u.Head() + u.Path + u.Query, nil
}
