# What the examples leave out: people at the bench and after it, several runs
# under way, steps off the bench, and a protocol that may start over.
devices:
  rig:
    driver: text
    port: /dev/rig
    timeout: 500ms
    identify: {send: "ID?", expect: "^RIG "}
    safe: [{send: STOP, expect: "^OK$"}]
    actions:
      dose: {parameters: {ml: {min: 0, max: 5}}, steps: [{send: "DOSE {ml:.3f}", expect: '^OK (?P<given>.+)$'}]}
      rinse: {steps: [{send: RINSE, expect: "^OK$"}]}
      heat: {repeat: safe, steps: [{send: HEAT, expect: "^OK$"}]}
      drain: {repeat: safe, steps: [{send: DRAIN, expect: "^OK$"}]}
      read: {repeat: reading, steps: [{send: "READ?", expect: '^VAL (?P<value>\S+)$'}]}
  lid: {driver: gpio_input, pin: GPIO25}
interlocks:
  - {name: lid_open, read: lid.read, require: active == 0, every: 1s, max_age: 5s, blame: condition}
supplies: {vials: {from: 1, to: 6}}
protocols:
  sampling:
    inputs: [{key: dose.ml, type: continuous, bounds: [0.1, 5], step: 0.01}]
    tasks:
      - {name: vial, take: vials}
      - {name: dose, run: rig.dose}
      - name: both
        parallel: [{name: heat, run: rig.heat}, {name: react, wait: 20s}]
      - {name: stir, manual: Stir it, if: dose.ml > 3}
      - {name: cap, manual: Cap it, if: dose.ml > 3}
      - {name: probe, run: rig.read}
      - {name: not_clogged, check: probe.value < 45}
      - {name: dry, wait: 30s}
      - {name: weigh, manual: Weigh it, values: [grams], timeout: 3m}
      - {name: hplc, manual: "HPLC of vial {vial.number}", values: [area]}
      - {name: result, compute: {yield: =hplc.area * weigh.grams}}
    cleanup: [{name: empty, run: rig.drain}, {name: wash, run: rig.rinse}]
    outputs: [{key: result.yield, objective: maximize}, {key: probe.value}]
  quick:
    restartable: true
    inputs: [{key: dose.ml, type: continuous, bounds: [0.1, 5], step: 0.01}]
    tasks: [{name: dose, run: rig.dose}, {name: react, wait: 5s}, {name: probe, run: rig.read}]
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: probe.value, objective: maximize}]
  outside:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    outputs: [{key: y, objective: minimize}]
campaigns:
  - {name: sampling, protocol: sampling, max_protocol_runs: 9, max_concurrent_protocol_runs: 3, seed: 1}
  - {name: quick, protocol: quick, max_protocol_runs: 9, seed: 1}
  - {name: outside, protocol: outside, max_protocol_runs: 9, seed: 1}
sim:
  state: {ml: 0, hot: 0}
  devices:
    rig:
      rules:
        - {match: '^ID\?$', reply: RIG 1}
        - {match: ^STOP$, set: {hot: 0}, reply: OK}
        - {match: ^HEAT$, set: {hot: 1}, reply: OK}
        - {match: '^DOSE (?P<v>\S+)$', set: {ml: =ml + v}, takes: 100ms, reply: "OK {v:.3f}"}
        - {match: ^(DRAIN|RINSE)$, set: {ml: 0}, takes: 100ms, reply: OK}
        - {match: '^READ\?$', reply: "VAL {10 * ml:.3f}"}
