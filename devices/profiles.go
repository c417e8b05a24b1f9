package devices

import (
	"embed"
	"errors"
	"regexp"
	"time"

	"labagent/hal"
	"labagent/spec"
)

//go:embed profiles/*.yaml
var profiles embed.FS

const examplePort = "port: /dev/serial/by-id/usb-instrument"

// profile returns the options in a stock profile. These files are part of the
// program, so a fault in one is a bug, and panics.
func profile(name string, line Line, constants spec.Values) textOptions {
	path, o := "profiles/"+name+".yaml", textDefaults(line)
	src, readErr := profiles.ReadFile(path)
	node, parseErr := spec.Parse(path, src, nil)
	if err := errors.Join(readErr, parseErr, node.Decode(&o)); err != nil {
		panic(err)
	}
	o.Constants = constants
	return o
}

type demoOptions struct {
	Line  `yaml:",inline"`
	Delay time.Duration `yaml:"delay" role:"harmless" doc:"How long the emulator takes over an action. With no port, the device is emulated."`
}

func demoDriver(name, summary string) hal.Driver {
	return newDriver(name, summary, "delay: 0s", demoOptions{Line: lineAt(9600, "8N1")},
		func(o demoOptions, s site) (hal.Device, error) {
			if o.Port == "" {
				o.Port = hal.EmulatedPrefix + s.name
			}
			o.Timeout += o.Delay
			return newText(profile(name, o.Line, nil), s)
		})
}

type ikaOptions struct {
	Line         `yaml:",inline"`
	SendEnd      string        `yaml:"send_end" role:"harmless" doc:"What ends a request. Some models want a space before CR and before LF."`
	MaxCelsius   float64       `yaml:"max_celsius" role:"harmless" doc:"The highest setpoint allowed."`
	MaxRPM       float64       `yaml:"max_rpm" role:"harmless" doc:"The highest speed allowed."`
	Watchdog     time.Duration `yaml:"watchdog" role:"harmless" doc:"The plate switches itself off and shows Er02 this long after the agent has gone: 20s to 1500s, or 0s for never."`
	StirWhenSafe bool          `yaml:"stir_when_safe" role:"harmless" doc:"Whether the stirrer keeps running in the safe state."`
}

func ikaDriver() hal.Driver {
	defaults := ikaOptions{Line: lineAt(9600, "7E1"), SendEnd: "\r\n", MaxCelsius: 310, MaxRPM: 1500, Watchdog: 30 * time.Second}
	defaults.Gap = 100 * time.Millisecond
	return newDriver("ika", "IKA hotplate stirrer (NAMUR commands).", examplePort+"\nmax_celsius: 120", defaults,
		func(o ikaOptions, s site) (hal.Device, error) {
			if o.Watchdog != 0 && (o.Watchdog < 20*time.Second || o.Watchdog > 1500*time.Second) {
				return nil, s.errorf("watchdog", "watchdog must be from 20s to 1500s, or 0s for none")
			}
			t := profile("ika", o.Line, spec.Values{
				"max_celsius": spec.Number(o.MaxCelsius), "max_rpm": spec.Number(o.MaxRPM),
				"watchdog": spec.Number(o.Watchdog.Seconds()), "stir_when_safe": truth(o.StirWhenSafe),
			})
			t.SendEnd, t.Keepalive.Every = o.SendEnd, max(o.Watchdog/4, t.Keepalive.Every)
			return newText(t, s)
		})
}

func mtsicsDriver() hal.Driver {
	return newDriver("mtsics", "Mettler Toledo balance (MT-SICS commands).", examplePort, lineAt(9600, "8N1"),
		func(o Line, s site) (hal.Device, error) { return newText(profile("mtsics", o, nil), s) })
}

type viciOptions struct {
	Line      `yaml:",inline"`
	Positions int    `yaml:"positions" doc:"How many ports the valve has. The actuator must agree."`
	SafePort  int    `yaml:"safe_port" role:"harmless" doc:"The port of the safe state, such as waste; 0 leaves the valve where it is."`
	ID        string `yaml:"id" doc:"The actuator's ID on a shared line, such as 1, or /Z on RS-485."`
}

func viciDriver() hal.Driver {
	return newDriver("vici", "VICI Valco multiposition valve.", examplePort+"\npositions: 10\nsafe_port: 1",
		viciOptions{Line: lineAt(9600, "8N1"), Positions: 10},
		func(o viciOptions, s site) (hal.Device, error) {
			if o.Positions < 2 {
				return nil, s.errorf("positions", "positions must be at least 2")
			}
			if o.SafePort < 0 || o.SafePort > o.Positions {
				return nil, s.errorf("safe_port", "safe_port must be from 1 to %d, or 0 for none", o.Positions)
			}
			if ok, _ := regexp.MatchString(`^(/?[0-9A-Z])?$`, o.ID); !ok {
				return nil, s.errorf("id", "id must be one digit or capital letter, after a / on RS-485")
			}
			return newText(profile("vici", o.Line, spec.Values{
				"id": spec.Text(o.ID), "positions": spec.Number(float64(o.Positions)), "safe_port": spec.Number(float64(o.SafePort)),
			}), s)
		})
}

// SCPI holds the options that SCPI instruments share.
type SCPI struct {
	Line     `yaml:",inline"`
	SendEnd  string `yaml:"send_end" role:"harmless" doc:"What ends a request."`
	ReplyEnd string `yaml:"reply_end" role:"harmless" doc:"What ends a reply."`
	Remote   bool   `yaml:"remote" role:"harmless" doc:"Whether the model needs SYST:REM before other commands."`
}

func scpiDefaults() SCPI {
	o := SCPI{Line: lineAt(9600, "8N1"), SendEnd: "\n", ReplyEnd: "\n"}
	o.Timeout = 3 * time.Second // a meter that changes range takes its time
	return o
}

// profile returns a stock profile with the line ends that the device was given.
func (o SCPI) profile(name string, constants spec.Values) textOptions {
	t := profile(name, o.Line, constants)
	t.SendEnd, t.ReplyEnd = o.SendEnd, o.ReplyEnd
	return t
}

type supplyOptions struct {
	SCPI     `yaml:",inline"`
	MaxVolts float64 `yaml:"max_volts,required" role:"harmless" doc:"The highest voltage that the load can take."`
	MaxAmps  float64 `yaml:"max_amps,required" role:"harmless" doc:"The highest current that the load can take."`
}

func supplyDriver() hal.Driver {
	return newDriver("scpi_supply", "SCPI power supply with one output.", "port: tcp://192.168.1.20:5025\nmax_volts: 12\nmax_amps: 0.5",
		supplyOptions{SCPI: scpiDefaults()},
		func(o supplyOptions, s site) (hal.Device, error) {
			constants := spec.Values{"remote": truth(o.Remote), "max_volts": spec.Number(o.MaxVolts), "max_amps": spec.Number(o.MaxAmps)}
			return newText(o.profile("scpi_supply", constants), s)
		})
}

func meterDriver() hal.Driver {
	return newDriver("scpi_meter", "SCPI multimeter.", "port: tcp://192.168.1.21:5025", scpiDefaults(),
		func(o SCPI, s site) (hal.Device, error) {
			t := o.profile("scpi_meter", spec.Values{"remote": truth(o.Remote)})
			t.pick = meterReading
			return newText(t, s)
		})
}
