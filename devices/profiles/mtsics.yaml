send_end: "\r\n"
# I4, never @, which may clear the tare. Unasked, the same line follows a power cut.
identify: {send: "I4", expect: '^I4 +A '}
reset_banner: '^I4 +A '
# Not every model can be told to use grams, so each weight's unit is checked too.
setup:
  - {send: "M21 0 0", expect: '^(M21 |E[SL])'}
# Errors; overload and underload; a hardware fault under a "stable" status; busy; another unit.
error: '^E[STL]\s*$|^[STZ] +[-+L]|Error|^[TZ] +I|^S +[SD] +-? *[\d.]+ +([^g\s]|g\S)'
safe: []
actions:
  weigh:
    doc: Waits up to a minute for three stable weights in a row.
    repeat: reading
    results: {grams: {unit: g}}
    steps:
      # S would hold the port until the pan settles.
      - {send: "SI", expect: '^S +S +(?P<grams>-? *[\d.]+) +g\s*$', every: 200ms, times: 3, timeout: 60s}
  read:
    doc: Reads the weight now, stable or not.
    repeat: reading
    results: {grams: {unit: g}}
    steps:
      - {send: "SI", expect: '^S +[SD] +(?P<grams>-? *[\d.]+) +g\s*$'}
  tare:
    doc: Waits for a stable weight and tares.
    results: {tare_grams: {unit: g}}
    steps:
      - {send: "SI", expect: '^S +S +-? *[\d.]+ +g\s*$', every: 200ms, times: 3, timeout: 60s}
      - {send: "T", expect: '^T +[AS] +(?P<tare_grams>-? *[\d.]+) +g\s*$', timeout: 60s}
  zero:
    doc: Waits for a stable weight and sets the zero.
    steps:
      - {send: "SI", expect: '^S +S +-? *[\d.]+ +g\s*$', every: 200ms, times: 3, timeout: 60s}
      - {send: "Z", expect: '^Z +A', timeout: 60s}
