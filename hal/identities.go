package hal

import (
	"fmt"
	"maps"
	"slices"
)

// Identity is who answered for a device, and on which port.
type Identity struct{ Port, Who string }

// Recall tells the bench who answered before this process began. Ports often
// change places at a reboot, so from now on a device that answers as another
// did then is a stranger. Recall returns those that have done so already.
func (b *Bench) Recall(earlier map[string]Identity) (misplaced []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, l := range b.lines {
		for _, k := range l.links {
			if was := earlier[k.device]; was.Port == l.port.Address { // otherwise a person has moved it
				b.earlier[k.device] = was
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.answered)), func(device string) bool { return b.misplaced(device) == nil })
}

// Identities returns who has answered for each device, strangers aside.
func (b *Bench) Identities() map[string]Identity {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := maps.Clone(b.answered)
	maps.DeleteFunc(all, func(device string, _ Identity) bool { return b.misplaced(device) != nil })
	return all
}

// misplaced needs the bench's lock. An instrument that was never seen before is taken for a replacement.
func (b *Bench) misplaced(device string) error {
	who, was := b.answered[device].Who, b.earlier[device].Who
	if who == "" || was == "" || who == was {
		return nil
	}
	for _, other := range slices.Sorted(maps.Keys(b.earlier)) {
		if b.earlier[other].Who == who && b.answered[other].Who != who {
			return fmt.Errorf("%w: %.120q, which was device %s. Put each back on its own port, or change their ports in the bench file", ErrStranger, who, other)
		}
	}
	return nil
}

func (k *Link) misplaced() error {
	b := k.line.bench
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.misplaced(k.device)
}

// Misplaced reports whether the last answer to [Dialect.Identify] was another device's.
func (t *Turn) Misplaced() bool { return t.link.misplaced() != nil }

// Answered is how [Dialect.Identify] says who has answered. It fails if that is another device.
func (t *Turn) Answered(who string) error {
	k := t.link
	k.line.bench.mu.Lock()
	k.line.bench.answered[k.device] = Identity{k.line.port.Address, who}
	k.line.bench.mu.Unlock()
	return k.misplaced()
}
