package sim_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"

	"labagent/hal"
)

// The bytes in this file follow the makers' protocols, and owe nothing to the drivers.

func unhex(s string) string {
	p, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return string(p)
}

func one(t *testing.T, options, description string) *rig {
	t.Helper()
	return newRig(t, "devices: {d: {driver: "+options+"}}\nsim: {devices: {d: {"+description+"}}}", 1)
}

func TestMultiplierAndAnalyzer(t *testing.T) {
	one(t, "multiplier, port: p", "").play("ID?\n", "MULTIPLIER 1\r\n", "MUL 4 16\n", "PRODUCT 64\r\n", "MUL 4 x\n", "ERR not a number\r\n")
	one(t, "analyzer, port: p, delay: 1500ms", "").play("SCORE 64\n", "", "", "LOSS 960\r\n", "MUL 1 2\n", "ERR unknown command\r\n")
	one(t, "analyzer, port: p", "baud: 19200").play("ID?\n", "\xf8\x00\x80\xfe")
}

func TestSyringePump(t *testing.T) {
	const ok = "\x0200S\x03"
	r := one(t, "ne1000, port: p", "")
	r.play("0VER\r", "\x0200A?R\x03", "0VER\r", "\x0200SNE1000V3.919\x03", "1VER\r", "",
		"0DIA14.43\r", ok, "0VOLUL\r", ok, "0vol 250.0\r", ok, "0VOL\r", "\x0200S250.0UL\x03",
		"0RAT9999MM\r", "\x0200S?OOR\x03", "0RAT1.500MM\r", ok, "0DIRINF\r", ok, "0FOO\r", "\x0200S?\x03",
		"0RUN\r", "\x0200I\x03", "0DIS\r", "\x0200II25.00W0.000UL\x03", "0DIA10\r", "\x0200I?NA\x03",
		"0STP\r", "\x0200P\x03", "0RUN\r", "\x0200I\x03")
	r.expect("d.ml_per_min", 1.5, 0)
	r.pass(time.Minute)
	r.play("0DIS\r", "\x0200SI250.0W0.000UL\x03", "0CLDINF\r", ok, "0VOL0\r", ok, "0RUN\r", "\x0200I\x03")
	r.pass(59 * time.Second)
	r.expect("d.ml", 0.25+1.5, 1e-9)
}

func TestSyringePumpSafeModeStopsItWhenTheHostIsSilent(t *testing.T) {
	r := one(t, "ne1000, port: p", "")
	r.play("\r", "\x0200A?R\x03", "RUN\r", "\x0200I\x03")
	r.ask(unhex("02 0A 30 53 41 46 31 30 63 BE 03"))
	r.pass(time.Minute)
	r.expect("d.ml", 11.0/60, 1e-9)
	if pushed, acknowledged := r.ask("0\r"), r.ask(unhex("02 05 30 36 53 03")); !strings.Contains(pushed, "00A?T") || pushed != acknowledged {
		t.Errorf("the alarm came as %q and %q", pushed, acknowledged)
	}
	r.play(unhex("02 05 30 36 53 03"), unhex("02 07 30 30 53 AA A6 03"), unhex("02 08 53 41 46 30 55 43 03"), unhex("02 30 30 53 03"))
}

func TestHotplate(t *testing.T) {
	r := one(t, "ika, port: p", "reads: {probe: 25.3}")
	r.play("IN_NAME\r\n", "RCT digital\r\n", "IN_PV_1 \r \n", "25.3 1\r\n", "NONSENSE\r\n", "",
		"OUT_SP_1 60\r\n", "", "START_1\r\n", "", "IN_SP_1 \r\n", "0.0 1\r\n", "OUT_SP_1 60\r\n", "",
		"OUT_SP_4 300\r\n", "", "START_4\r\n", "", "IN_PV_4\r\n", "300.0 4\r\n")
	r.pass(time.Hour)
	r.play("IN_PV_2\r\n", "60.0 2\r\n", "OUT_WD1@30\r\n", "30\r\n")
	for range 30 {
		r.expect("d.rpm", 300*r.State()["d.heating"].Float(), 0)
		r.ask("IN_PV_2\r\n") // does not feed the watchdog
	}
	r.expect("d.heating", 0, 0)
}

func TestBalance(t *testing.T) {
	r := one(t, "mtsics, port: p", "reads: {grams: '=elapsed < 6 ? 12.34 : 112.34'}")
	r.play("I4\r\n", "I4 A \"B207696838\"\r\n", "SI\r\n", "S D     12.340 g\r\n", "T\r\n", "", "", "T S     12.340 g\r\n",
		"M21 0 0\r\n", "M21 A\r\n", "si\r\n", "ES\r\n", "S\r\n", "", "", "S S    100.000 g\r\n", "TA\r\n", "TA A     12.340 g\r\n")
	one(t, "mtsics, port: p", "reads: {grams: 5000}").play("SI\r\n", "S +\r\n")
}

func TestValve(t *testing.T) {
	one(t, "vici, port: p", "").play("NP\r", "NP = 10\r", "GO3\r", "", "CP\r", "Position is  = 3\r", "GO3\r", "GO3 = Bad command\r", "GO99\r", "GO99 = Bad command\r")
	one(t, "vici, port: p, id: /Z", "quirks: [short_replies]").play("CP\r", "", "/ZGO3\r/ZCP\r", "CP01\r", "/ZCP\r", "CP03\r", "/ZAM\r", "AM3\r")
}

func TestSCPI(t *testing.T) {
	one(t, "scpi_supply, port: p", "reads: {amps: =d.volts / 50}").play(
		"SOUR:VOLT 5\n", "", "source:voltage?\n", "+5.00000000E+00\n", "MEAS:CURR?\n", "+0.00000000E+00\n",
		"OUTP 1\n", "", "OUTP?\n", "1\n", "MEASURE:CURRENT:DC?\n", "+1.00000000E-01\n", "FOO?\n", "", "SOUR:CURR 99\n", "",
		"SYST:ERR?\n", "-113,\"Undefined header\"\n", "SYST:ERR?\n", "-222,\"Data out of range\"\n", "SYST:ERR?\n", "0,\"No error\"\n")
	one(t, "scpi_meter, port: p", "reads: {value: 4.9987}, quirks: [plus_signs]").play("READ?\n", "+4.99870000E+00\n", "*OPC?\n", "+1\n")
}

func TestModbus(t *testing.T) {
	const tenths = "registers: {pv: {address: 0, scale: 0.1}, sp: {address: 1, scale: 0.1, writable: true}}"
	for _, c := range []struct{ options, reads, request, reply string }{
		{tenths, "25.3", "01 03 00 00 00 01 84 0A", "01 03 02 00 FD 79 C5"},
		{tenths, "-10", "01 03 00 00 00 01 84 0A", "01 03 02 FF 9C F9 DD"},
		{tenths, "0", "01 03 00 00 00 01 84 0B", ""},
		{tenths, "0", "01 06 00 01 02 58 D8 90", "01 06 00 01 02 58 D8 90"},
		{"registers: {pv: {address: 7}}", "0", "01 03 00 00 00 01 84 0A", "01 83 02 C0 F1"},
		{"registers: {pv: {type: int32, scale: 0.1}}", "100", "01 03 00 00 00 02 C4 0B", "01 03 04 00 00 03 E8 FA 8D"},
		{"registers: {pv: {address: 262, type: int32, writable: true}}", "0", "01 10 01 06 00 02 04 00 00 01 41 BF B5", "01 10 01 06 00 02 A0 35"},
		{"framing: tcp, " + tenths, "25.3", "00 01 00 00 00 06 01 03 00 00 00 01", "00 01 00 00 00 05 01 03 02 00 FD"},
		{"framing: tcp, registers: {pv: {type: float32, word_order: low_first}}", "25.3", "00 01 00 00 00 06 01 03 00 00 00 02", "00 01 00 00 00 07 01 03 04 6666 41CA"},
	} {
		one(t, "modbus, port: p, "+c.options, "reads: {pv: "+c.reads+"}").play(unhex(c.request), unhex(c.reply))
	}
}

func TestPHCircuitOnAPort(t *testing.T) {
	one(t, "ezo_ph, port: p", "reads: {ph: 9.56}").play("", "", "C,0\r", "9.560\r*OK\r", "R\r", "9.560\r*OK\r", "T,25.0\r", "*OK\r", "i\r", "?i,pH,2.16\r*OK\r", "x\r", "*ER\r")
}

// tx checks one I2C transaction, given in hex.
func (r *rig) tx(address uint16, write, want string) {
	r.t.Helper()
	bus, _ := r.I2C("1")
	got := make([]byte, len(unhex(want)))
	if err := bus.Tx(address, []byte(unhex(write)), got); err != nil || string(got) != unhex(want) {
		r.t.Errorf("%s drew % X, %v; want %s", write, got, err, want)
	}
}

func TestPHCircuitOnI2C(t *testing.T) {
	r := one(t, "ezo_ph", "reads: {ph: 9.56}")
	r.tx(0x63, "", "FF")
	r.tx(0x63, "52", "FE")
	r.pass(900 * time.Millisecond)
	r.tx(0x63, "", "01 39 2E 35 36 30 00")
}

func TestADC(t *testing.T) {
	r := one(t, "ads1115", "reads: {a0: 2}")
	r.tx(0x48, "01 C3 83", "")
	r.pass(time.Second / 128)
	r.tx(0x48, "01", "43 83")
	r.tx(0x48, "00", "00 00")
	r.pass(time.Millisecond)
	r.tx(0x48, "01", "C3 83")
	r.tx(0x48, "00", "3E 80")
}

func TestColourSensor(t *testing.T) {
	r := one(t, "tcs34725", "reads: {clear: 1000, red: 400, green: 300, blue: 200}")
	r.tx(0x29, "92", "44")
	for _, write := range []string{"81 C0", "8F 01", "80 01", "80 03"} {
		r.tx(0x29, write, "")
	}
	r.tx(0x29, "93", "00")
	r.pass(160 * time.Millisecond)
	r.tx(0x29, "93", "01")
	r.tx(0x29, "B4", "E8 03 90 01 2C 01 C8 00")
}

func TestThermocouple(t *testing.T) {
	for celsius, want := range map[string]string{"25": "01 90 19 00", "100.75": "06 4C 19 00", "-0.25": "FF FC 19 00"} {
		port, _ := one(t, "max31855", "reads: {celsius: "+celsius+"}").SPI("0.0")
		conn, _ := port.Connect(physic.MegaHertz, spi.Mode0, 8)
		got := make([]byte, 4)
		if err := conn.Tx(nil, got); err != nil || string(got) != unhex(want) {
			t.Errorf("%s °C is % X, %v", celsius, got, err)
		}
	}
}

func TestOneWireProbe(t *testing.T) {
	for celsius, second := range map[string]string{
		"23.125":  "72 01 4b 46 7f ff 0e 10 57 : crc=57 YES\n72 01 4b 46 7f ff 0e 10 57 t=23125\n",
		"85":      "50 05 4b 46 7f ff 10 10 bd t=85000\n",
		"-10.125": "5e ff 4b 46 7f ff 02 10 b6 t=-10125\n",
	} {
		r := one(t, "ds18b20, id: 28-01", "reads: {celsius: "+celsius+"}")
		for _, want := range []string{"50 05 4b 46 7f ff 0c 10 1c t=85000\n", second} {
			if got, err := r.OneWire(t.Context(), "28-01"); err != nil || !strings.HasSuffix(string(got), want) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	}
}

func TestOneWireProbeInHalfDegrees(t *testing.T) {
	for celsius, second := range map[string]string{"100": "c8 00 4b 46 ff ff 0c 10", "22.625": "2d 00 4b 46 ff ff 02 10", "-0.5": "ff ff 4b 46 ff ff 04 10"} {
		r := one(t, "ds18b20, id: 10-01", "reads: {celsius: "+celsius+"}")
		for _, want := range []string{"aa 00 4b 46 ff ff 0c 10", second} {
			if got, err := r.OneWire(t.Context(), "10-01"); err != nil || !strings.HasPrefix(string(got), want) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	}
}

func TestReadingAnOutputLetsGoOfIt(t *testing.T) {
	r := one(t, "gpio_pump, pin: GPIO17, active_low: true, ml_per_s: 0.5", "")
	pin, _ := r.Pin("GPIO17")
	if err := pin.Out(hal.Low, hal.PullUp); err != nil {
		t.Fatal(err)
	}
	r.pass(4 * time.Second)
	if _, err := pin.Read(hal.PullUp); err != nil {
		t.Fatal(err)
	}
	r.pass(time.Minute)
	r.expect("d.ml", 2, 1e-9)
}
