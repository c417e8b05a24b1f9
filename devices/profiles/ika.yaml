# The plate acknowledges nothing and ignores what it dislikes, so every setpoint
# is read back. A reply is a value and its channel.
# Its name can be edited; it is the only reply with a letter.
identify: {send: "IN_NAME", expect: '^[ -~]*[A-Za-z][ -~]*\s*$'}
# Echoes, lists, numbers, refusals, and what other instruments say.
strangers: '(?i)^\W*((IN|OUT)_|[-+.\dE]+\s*$|(OK|ACK|E[STL]?\d*|ER)\W*$|(err|fail|nak|nack))|^\s*[*?>]|[,="]|command|unknown|invalid|error|^(I4|[STZ]|M21) +[-+ASDIL]( |$)|^/?\w?(NP|CP|AM)\d|^(MULTIPLIER|ANALYZER|PRODUCT|LOSS) '
# Any other name could be a plate's, so it must also give a setpoint.
challenge:
  - {send: "IN_SP_1", expect: '^\s*-?[\d.]+ +1\s*$'}
# Only this command feeds the watchdog. The plate echoes the time.
keepalive: {if: "watchdog > 0", every: 5s, send: "OUT_WD1@{watchdog:d}", expect: '^\s*(OUT_WD1@)?\d+(\.0*)?\s*$'}
safe:
  - {send: "STOP_1"}
  - {send: "STOP_4", if: "stir_when_safe == 0"}
  - {send: "OUT_SP_1 0"}
  - {send: "IN_SP_1", expect: '^\s*(?P<setpoint>\S+) +1\s*$', check: "setpoint == 0"}
  - {send: "OUT_SP_4 0", if: "stir_when_safe == 0"}
  - {send: "IN_SP_4", if: "stir_when_safe == 0", expect: '^\s*(?P<setpoint>\S+) +4\s*$', check: "setpoint == 0"}
actions:
  heat:
    doc: Heats to a setpoint, and returns at once.
    repeat: safe
    parameters: {celsius: {min: 0, max: =max_celsius, unit: °C}}
    results: {setpoint: {unit: °C, doc: As read back.}}
    steps:
      - {send: "OUT_WD1@{watchdog:d}", if: "watchdog > 0", expect: '^\s*(OUT_WD1@)?\d+(\.0*)?\s*$'}
      # Starting clears the setpoint on some models, and keeps an old one on others.
      - {send: "OUT_SP_1 {celsius:d}"}
      - {send: "START_1"}
      - {send: "OUT_SP_1 {celsius:d}"}
      - {send: "IN_SP_1", expect: '^\s*(?P<setpoint>\S+) +1\s*$', check: "abs(setpoint - celsius) < 0.5", keeps: heat}
  stir:
    doc: Stirs at a speed, and returns at once.
    repeat: safe
    parameters: {rpm: {min: 0, max: =max_rpm, unit: rpm}}
    results: {setpoint: {unit: rpm, doc: As read back; some models round to 10.}}
    steps:
      - {send: "START_4"}
      - {send: "OUT_SP_4 {rpm:d}"}
      - {send: "IN_SP_4", expect: '^\s*(?P<setpoint>\S+) +4\s*$', check: "abs(setpoint - rpm) < 10", keeps: stir}
  heat_off:
    doc: Switches the heater off.
    repeat: safe
    steps:
      - {send: "STOP_1"}
      - {send: "OUT_SP_1 0"}
      - {send: "IN_SP_1", expect: '^\s*0+(\.0*)? +1\s*$', keeps: heat}
  stir_off:
    doc: Switches the stirrer off.
    repeat: safe
    steps:
      - {send: "STOP_4"}
      - {send: "OUT_SP_4 0"}
      - {send: "IN_SP_4", expect: '^\s*0+(\.0*)? +4\s*$', keeps: stir}
  read:
    doc: Reads the probe, the plate and the stirrer.
    repeat: reading
    results:
      celsius: {unit: °C, min: -50, max: 450, doc: At the external probe.}
      plate_celsius: {unit: °C, min: -50, max: 600}
      rpm: {unit: rpm, min: 0, max: 3000}
    steps:
      - {send: "IN_PV_1", expect: '^\s*(?P<celsius>\S+) +1\s*$'}
      - {send: "IN_PV_2", expect: '^\s*(?P<plate_celsius>\S+) +2\s*$'}
      - {send: "IN_PV_4", expect: '^\s*(?P<rpm>\S+) +4\s*$'}
  read_plate:
    doc: Reads the plate alone, for a bench with no probe.
    repeat: reading
    results: {plate_celsius: {unit: °C, min: -50, max: 600}}
    steps:
      - {send: "IN_PV_2", expect: '^\s*(?P<plate_celsius>\S+) +2\s*$'}
