package hal

import (
	"fmt"
	"maps"
	"regexp"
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
	// Two that have both just given the same answer have not changed places: one has been replaced.
	for device, is := range b.answered {
		if other := b.closestDevice(device); other != device && is.Who == b.answered[other].Who {
			b.earlier[device] = is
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

// Disregard drops who has answered for a device, which may no longer be there.
func (b *Bench) Disregard(device string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.answered, device)
}

// misplaced needs the bench's lock. An instrument that was never seen before is taken for a replacement.
func (b *Bench) misplaced(device string) error {
	who, other := b.answered[device].Who, b.closestDevice(device)
	// An answer may hold an uptime, so a likeness counts too, if the other device has changed as well.
	if other == device || b.earlier[other].Who != who && b.closestDevice(other) == other {
		return nil
	}
	return fmt.Errorf("%w: %.120q, which was device %s. Put each back on its own port, or change their ports in the bench file", ErrStranger, who, other)
}

// closestDevice returns the device whose earlier answer is most like this one's present answer.
func (b *Bench) closestDevice(device string) string {
	who, nearest := b.answered[device].Who, device
	if who == "" || b.earlier[device].Who == "" || who == b.earlier[device].Who {
		return device
	}
	for _, other := range slices.Sorted(maps.Keys(b.earlier)) {
		if len(Differing(who, b.earlier[other].Who, nil)) < len(Differing(who, b.earlier[nearest].Who, nil)) {
			nearest = other
		}
	}
	return nearest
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

var identityField = regexp.MustCompile(`[\pL\pN.:]+`)

// Differing returns the places, other than those excused, at which the fields of two answers differ.
func Differing(a, b string, excused []int) (places []int) {
	x, y := identityField.FindAllString(a, -1), identityField.FindAllString(b, -1)
	for i := range max(len(x), len(y)) {
		if (i >= len(x) || i >= len(y) || x[i] != y[i]) && !slices.Contains(excused, i) {
			places = append(places, i)
		}
	}
	return places
}
