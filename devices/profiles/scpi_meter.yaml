# The driver picks the reading from a list of values. To a copy of this file a list is no number.
identify: {send: "*IDN?", expect: '^[^,]*[A-Za-z]{2}[^,]*,[^,]*,[^,]*,'}
# Readings, errors, and the power supplies that are known.
strangers: '(?i)^\W*[-+]?[\d.]+E[-+]\d|^\W*(err|fail|nak|bad|unknown|invalid)|supply|,\s*(model )?(E36\d|EDU36|N[5-8][679]\d\d|6[06]\d\d[AB]|DP\d|SPD\d|GP[DP]|PS[WUH]|HMP\d|HMC804|NG[AELMPU]\d|22[0368][01]|[KR][AD]\d{4}|GEN\d|G\d+-\d|IT6\d)'
setup:
  - {send: "SYST:REM", if: "remote == 1"}
actions:
  volts:
    doc: Measures a DC voltage.
    repeat: reading
    results: {volts: {unit: V}}
    steps:
      - {send: "MEAS:VOLT?", expect: '^(?P<volts>[-+.\dEe]+(\s*,[-+., \dEe]*)?)\s*$'}
  amps:
    doc: Measures a DC current.
    repeat: reading
    results: {amps: {unit: A}}
    steps:
      - {send: "MEAS:CURR?", expect: '^(?P<amps>[-+.\dEe]+(\s*,[-+., \dEe]*)?)\s*$'}
  ohms:
    doc: Measures a resistance.
    repeat: reading
    results: {ohms: {unit: Ω}}
    steps:
      - {send: "MEAS:RES?", expect: '^(?P<ohms>[-+.\dEe]+(\s*,[-+., \dEe]*)?)\s*$'}
  read:
    doc: Measures whatever the meter is set to.
    repeat: reading
    steps:
      - {send: "READ?", expect: '^(?P<value>[-+.\dEe]+(\s*,[-+., \dEe]*)?)\s*$'}
