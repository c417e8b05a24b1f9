package config

import "labagent/internal/safety"

// Safety returns the part of the bench that it takes to keep it safe.
func (b *Bench) Safety() safety.Bench {
	s := safety.Bench{Interlocks: b.Interlocks}
	for _, d := range b.Devices {
		s.Devices = append(s.Devices, d.Named)
	}
	for _, d := range b.SafeOrder {
		s.Order = append(s.Order, d.Named)
	}
	return s
}
