package hal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/warthog618/go-gpiocdev/uapi"
	"golang.org/x/sys/unix"
)

func (s system) Pin(name string) (Pin, error) { return &pin{name: name, folder: s.dev}, nil }

// pin is a line of the kernel's GPIO interface, which is the same on every
// model of Pi. It takes the library's lower layer, since the upper one opens no
// chip without /sys.
type pin struct {
	name, folder string

	lock  Lock
	line  *os.File // nil until requested. The kernel opens it close-on-exec.
	flags uapi.LineFlag
}

func (p *pin) Read(pull Pull) (Level, error) {
	values := uapi.LineValues{Mask: 1}
	err := p.use(uapi.LineConfig{Flags: uapi.LineFlagInput | bias(pull)}, func(fd uintptr) error { return uapi.GetLineValues(fd, &values) })
	return values.Get(0) == 1, err
}

func (p *pin) Out(level Level, pull Pull) error {
	values := uapi.LineValues{Mask: 1}
	if level == High {
		values.Bits = 1
	}
	// The request carries the level, or the line would start low.
	config := uapi.LineConfig{Flags: uapi.LineFlagOutput | bias(pull)}
	config.AddAttribute(uapi.LineConfigAttribute{Attr: uapi.OutputValues(values.Bits).Encode(), Mask: 1})
	return p.use(config, func(fd uintptr) error { return uapi.SetLineValues(fd, values) })
}

func bias(pull Pull) uapi.LineFlag {
	return map[Pull]uapi.LineFlag{PullUp: uapi.LineFlagBiasPullUp, PullDown: uapi.LineFlagBiasPullDown, PullNone: uapi.LineFlagBiasDisabled}[pull]
}

func (p *pin) Close() error {
	p.lock.whenFree(p.release)
	return nil
}

func (p *pin) release() {
	if p.line != nil {
		p.line.Close()
		p.line = nil
	}
}

// use calls f with the line, which it first requests if need be.
func (p *pin) use(config uapi.LineConfig, f func(fd uintptr) error) error {
	return p.lock.Hold(context.Background(), WallClock{}, func(context.Context) error {
		if p.line == nil || p.flags != config.Flags {
			p.release()
			if err := p.request(config); err != nil {
				return err
			}
		}
		err := f(p.line.Fd())
		if errors.Is(err, unix.ENODEV) {
			p.release() // a chip that comes back is a new one
		}
		return err
	})
}

func (p *pin) request(config uapi.LineConfig) error {
	chips, shut := openChips(p.folder)
	for _, c := range chips {
		defer c.Close()
	}
	chip, offset, err := findLine(chips, p.name)
	if err != nil && shut != nil {
		return fmt.Errorf("%w: %w; %w", ErrNoPin, shut, err)
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrNoPin, err)
	}
	request := uapi.LineRequest{Lines: 1, Offsets: [uapi.LinesMax]uint32{uint32(offset)}, Config: config}
	copy(request.Consumer[:], fmt.Sprintf("labagent[%d]", os.Getpid()))
	if err = uapi.GetLine(chip.Fd(), &request); errors.Is(err, unix.EBUSY) {
		info, _ := uapi.GetLineInfo(chip.Fd(), offset) // without it the holder goes unnamed
		return fmt.Errorf("%w: it is in use by %s", ErrNoPin, cmp.Or(uapi.BytesToString(info.Consumer[:]), "another program or a driver"))
	} else if err != nil {
		return err
	}
	p.line, p.flags = os.NewFile(uintptr(request.Fd), p.name), config.Flags
	return nil
}

type gpioChip struct {
	*os.File
	uapi.ChipInfo
}

// openChips opens each chip once, however many names it has: Raspberry Pi OS
// links gpiochip4 to gpiochip0. The error is that of a chip that stayed shut.
func openChips(folder string) (chips []gpioChip, shut error) {
	paths, shut := filepath.Glob(filepath.Join(folder, "gpiochip*"))
	seen := map[uapi.ChipInfo]bool{}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			shut = cmp.Or(shut, needsGroup(err, "gpio"))
			continue
		}
		info, err := uapi.GetChipInfo(file.Fd())
		if err != nil {
			shut = cmp.Or(shut, fmt.Errorf("%s: %w", path, err))
		}
		if err != nil || seen[info] {
			file.Close()
			continue
		}
		seen[info], chips = true, append(chips, gpioChip{file, info})
	}
	return chips, shut
}

// findLine refuses a name that two lines have, since either could be meant.
func findLine(chips []gpioChip, name string) (chip gpioChip, offset int, err error) {
	for _, c := range chips {
		for i := range int(c.Lines) {
			switch info, err := uapi.GetLineInfo(c.Fd(), i); {
			case err != nil:
				return chip, 0, fmt.Errorf("%s does not name its lines, as Linux does from 5.10 on: %w", c.File.Name(), err)
			case uapi.BytesToString(info.Name[:]) != name:
			case chip.File != nil:
				return chip, 0, fmt.Errorf("line %d of %s and line %d of %s both have that name", offset, chip.File.Name(), i, c.File.Name())
			default:
				chip, offset = c, i
			}
		}
	}
	if chip.File == nil {
		return chip, 0, fmt.Errorf("no line has that name on the %d GPIO chips that could be opened (`gpioinfo` lists the names)", len(chips))
	}
	return chip, offset, nil
}
