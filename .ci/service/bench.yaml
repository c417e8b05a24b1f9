devices:
  socket:
    driver: text
    port: tcp://127.0.0.1:5025
    timeout: 10s
    safe: [{send: STOP, expect: OK}]
    actions: {go: {steps: [{send: GO, expect: OK}]}}
  terminal:
    driver: text
    port: /run/rig
    timeout: 10s
    safe: [{send: STOP, expect: OK}]
    actions: {go: {steps: [{send: GO, expect: OK}]}}
  script:
    driver: command
    command: [sh, /srv/test/script.sh]
    safe: true
    actions: {go: {}}

protocols:
  both:
    tasks:
      - {name: socket, run: socket.go}
      - {name: terminal, run: terminal.go}
      - {name: score, compute: {y: =x}}
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    outputs: [{key: score.y, objective: maximize}]

campaigns:
  - {name: first, protocol: both, max_protocol_runs: 2}
