//go:build !linux

package hal

import "fmt"

func (system) Pin(string) (Pin, error) { return nil, fmt.Errorf("%w: pins need Linux", ErrNoPin) }
