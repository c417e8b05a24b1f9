# A bad command draws no reply, only an entry in the error queue.
# The identity has four fields and begins with a name, unlike a list of numbers.
identify: {send: "*IDN?", expect: '^[^,]*[A-Za-z]{2}[^,]*,[^,]*,[^,]*,'}
# Readings, errors, and the multimeters that are known.
strangers: '(?i)^\W*[-+]?[\d.]+E[-+]\d|^\W*(err|fail|nak|bad|unknown|invalid)|multimeter|scpi_meter|,\s*(model )?(DMM|DAQ|(EDU)?34[49]\d\dA|3458A|[SGX]?DM-?\d|HMC8012|20[01]\d\b|21[01]0\b|27[05]\d\b|88[04]\dA)'
setup:
  - {send: "SYST:REM", if: "remote == 1"}
error: '^[-+]?[1-9]\d*, *"'
safe:
  - {send: "OUTP 0"}
  - {send: "OUTP?", expect: '^(\+?0|OFF)\s*$'}
actions:
  set:
    doc: Sets the voltage and the current limit, and switches the output on.
    repeat: safe
    parameters:
      volts: {min: 0, max: =max_volts, unit: V}
      amps: {min: 0, max: =max_amps, unit: A}
    results:
      set_volts: {unit: V, doc: As read back.}
      set_amps: {unit: A, doc: As read back.}
      output: {doc: "1, as read back.", words: {"ON": 1, "OFF": 0}}
    steps:
      - {send: "*CLS"}
      - {send: "SOUR:CURR {amps:.4f}"}
      - {send: "SOUR:VOLT {volts:.3f}"}
      - {send: "SYST:ERR?", expect: '^\+?0 *,'}
      # A supply rounds to its own resolution, which may be 10 mV and 1 mA.
      - {send: "SOUR:VOLT?", expect: '^(?P<set_volts>[-+.\dEe]+)\s*$', check: "abs(set_volts - volts) <= 0.01 + 0.002 * volts", keeps: output}
      - {send: "SOUR:CURR?", expect: '^(?P<set_amps>[-+.\dEe]+)\s*$', check: "abs(set_amps - amps) <= 0.001 + 0.002 * amps", keeps: output}
      - {send: "OUTP 1"}
      - {send: "OUTP?", expect: '^\+?(?P<output>[01]|ON|OFF)\s*$', check: "output == 1", keeps: output}
  "off":
    doc: Switches the output off.
    repeat: safe
    steps:
      - {send: "OUTP 0"}
      - {send: "OUTP?", expect: '^(\+?0|OFF)\s*$', keeps: output}
  read:
    doc: Measures the output.
    repeat: reading
    results:
      volts: {unit: V}
      amps: {unit: A}
      output: {doc: "1 if on, 0 if off or tripped.", words: {"ON": 1, "OFF": 0}}
    steps:
      - {send: "MEAS:VOLT?", expect: '^(?P<volts>[-+.\dEe]+)\s*$'}
      - {send: "MEAS:CURR?", expect: '^(?P<amps>[-+.\dEe]+)\s*$'}
      - {send: "OUTP?", expect: '^\+?(?P<output>[01]|ON|OFF)\s*$'}
