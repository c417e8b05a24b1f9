package spec

// Lookup is a field of a category, such as solvent.port.
type Lookup struct {
	Of     string // the category's own name
	Values Values // by each name that it can be
}
