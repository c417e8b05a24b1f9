# Replies come in two dialects, "CP03" and "Position is  = 3", and may begin with the ID.
send_end: "\r"
reply_end: "\r"
identify: {send: "{id}NP", expect: '^/?\w?NP *=? *(?P<ports>\d+)\s*$', check: "ports == positions"}
setup:
  - {send: "{id}IFM0", wait: 100ms} # no replies to moves
  # The mode must be multiposition. A microelectric actuator has no other, nor this command.
  - {send: "{id}AM", expect: '^/?\w?AM *=? *0*3\s*$|Bad command'}
error: 'Bad command|^/?\w?AM *=? *\d'
safe:
  - {if: "safe_port > 0", send: "{id}CP", expect: '(CP|Position is *=) *(?P<position>\d+)\s*$'}
  - {if: "safe_port > 0 and position != safe_port", send: "{id}GO{safe_port:d}"}
  - {if: "safe_port > 0", send: "{id}CP", expect: '(CP|Position is *=) *(?P<position>\d+)\s*$', check: "position == safe_port", every: 100ms, timeout: 10s}
actions:
  select:
    doc: Turns to a port, past those between, and waits until it is there.
    repeat: safe
    parameters: {port: {integer: true, min: 1, max: =positions}}
    steps:
      # Some actuators call a move to where they are a bad command.
      - {send: "{id}CP", expect: '(CP|Position is *=) *(?P<position>\d+)\s*$'}
      - {send: "{id}GO{port:d}", if: "position != port"}
      - {send: "{id}CP", expect: '(CP|Position is *=) *(?P<position>\d+)\s*$', check: "position == port", every: 100ms, timeout: 10s, keeps: port}
  read:
    doc: Reads the position.
    repeat: reading
    steps:
      - {send: "{id}CP", expect: '(CP|Position is *=) *(?P<position>\d+)\s*$'}
