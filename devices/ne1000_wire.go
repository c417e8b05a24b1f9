package devices

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"labagent/hal"
)

const (
	stx = 0x02
	etx = 0x03
)

var errUnknownCommand = errors.New("unknown command")

// pumpReply is STX, a two-digit address, a status letter, data, ETX.
type pumpReply struct {
	status byte
	data   string
}

// parse reads a frame from this pump.
func (p *pump) parse(frame []byte) (reply pumpReply, ok bool) {
	at := bytes.LastIndexByte(frame, stx)
	body := frame[at+1:]
	if at < 0 || len(body) < 4 || body[0] != '0'+byte(p.Address/10) || body[1] != '0'+byte(p.Address%10) {
		return reply, false
	}
	reply = pumpReply{body[2], string(body[3 : len(body)-1])}
	noise := strings.ContainsFunc(reply.data, func(r rune) bool { return r < ' ' || r > '~' })
	return reply, !noise && strings.IndexByte("IWXSPTUA", reply.status) >= 0
}

func (p *pump) request(command string) []byte {
	return []byte(strconv.Itoa(p.Address) + command + "\r")
}

// overhear catches an alarm in a late reply, which is the only time that it is told.
func (p *pump) overhear(frame []byte) (restarted bool) {
	if reply, ok := p.parse(frame); ok && reply.status == 'A' {
		p.raise(reply.data)
	}
	return false
}

func (p *pump) exchange(t *hal.Turn, command string) (reply pumpReply, err error) {
	if err = t.Send(p.request(command)); err == nil {
		_, err = t.Receive(0, func(frame []byte) bool {
			r, ok := p.parse(frame)
			if ok = ok && (command != "VER" || r.status == 'A' || strings.HasPrefix(r.data, "NE")); ok {
				reply = r
			}
			return ok
		})
	}
	switch {
	case err != nil:
	case reply.status == 'A':
		p.raise(reply.data)
		err = alarmError(reply.data)
	case reply.data == "?":
		err = refusal{errUnknownCommand}
	case reply.data == "?OOR":
		err = refusal{errors.New("out of range for this pump and syringe")}
	case strings.HasPrefix(reply.data, "?"):
		err = refusal{fmt.Errorf("the pump answered %q", reply.data)}
	}
	if err != nil {
		return reply, fmt.Errorf("%s: %w", command, err)
	}
	return reply, nil
}

// ask sends a command that does no harm twice.
func (p *pump) ask(ctx context.Context, command string) (reply pumpReply, err error) {
	err = retry(ctx, func() error {
		return p.link.Use(ctx, hal.Safe, func(t *hal.Turn) error {
			reply, err = p.exchange(t, command)
			return err
		})
	})
	return reply, err
}

// identify first leaves Safe mode, which survives a power cut and in which a
// pump ignores plain commands. A pump with an alarm to tell does nothing else,
// so then it is asked again.
func (p *pump) identify(t *hal.Turn) (err error) {
	for range 3 {
		if err = t.Send(p.leaveSafeMode()); err != nil {
			return err
		}
		var frame []byte
		if frame, err = t.Receive(0, func([]byte) bool { return true }); err != nil {
			return err
		}
		if p.overhear(frame); bytes.Contains(frame, []byte("A?")) {
			err = fmt.Errorf("the pump keeps answering %q", frame)
			continue
		}
		err = p.identity.check(t, func() (string, error) {
			reply, err := p.exchange(t, "VER")
			return reply.data, err
		})
		if !errors.As(err, new(refusal)) {
			break
		}
	}
	return err
}

// leaveSafeMode is SAF0 as a Safe mode packet: STX, length, text, CRC-16/XMODEM, ETX.
func (p *pump) leaveSafeMode() []byte {
	text := "SAF0"
	if p.Address != 0 {
		text = strconv.Itoa(p.Address) + text
	}
	var crc uint16
	for _, b := range []byte(text) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	packet := append([]byte{stx, byte(len(text) + 4)}, text...)
	return append(binary.BigEndian.AppendUint16(packet, crc), etx)
}

func alarmError(alarm string) error {
	switch alarm {
	case "":
		return nil
	case "?R":
		return refusal{fmt.Errorf("the pump lost power: %w", hal.ErrRestarted)}
	case "?S":
		return refusal{errors.New("the pump stalled: the syringe is empty or the line is blocked")}
	}
	return refusal{fmt.Errorf("the pump raised alarm %q", alarm)}
}

// parseCounter reads mL from a reply such as I120.5W0.000UL.
func parseCounter(data, direction string) (float64, error) {
	numbers, micro := strings.CutSuffix(data, "UL")
	numbers, milli := strings.CutSuffix(numbers, "ML")
	numbers, prefixed := strings.CutPrefix(numbers, "I")
	number, withdrawn, paired := strings.Cut(numbers, "W")
	if direction == withdraw {
		number = withdrawn
	}
	x, err := strconv.ParseFloat(number, 64)
	if err != nil || micro == milli || !prefixed || !paired || strings.Trim(number, "0123456789.") != "" || x >= 1e4 {
		return 0, fmt.Errorf("DIS: %q is not a pair of volumes", data)
	}
	if micro {
		x = hal.Tidy(x / 1000)
	}
	return x, nil
}
