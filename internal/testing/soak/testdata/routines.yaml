# Routines and loops in every place that takes one, with controls. Only a person
# switches the fan on, only before the lamp, and only a person or a standby the flow.
devices:
  rig:
    driver: text
    port: /dev/rig
    timeout: 500ms
    safe: [{send: STOP, expect: "^OK$"}]
    actions:
      dose: {parameters: {ml: {min: 0, max: 5}}, steps: [{send: "DOSE {ml:.3f}", expect: "^OK$"}]}
      rinse: {steps: [{send: RINSE, expect: "^OK$"}]}
      flow: {repeat: safe, steps: [{send: FLOW, expect: "^OK$"}]}
      drain: {repeat: safe, steps: [{send: DRAIN, expect: "^OK$"}]}
      read: {repeat: reading, steps: [{send: "READ?", expect: '^VAL (?P<value>\S+) (?P<drift>\d)$'}]}
      level: {repeat: reading, steps: [{send: "LEVEL?", expect: '^ML (?P<ml>\S+)$'}]}
  lamp: {driver: relay, pin: GPIO17}
  fan: {driver: relay, pin: GPIO27}
  lid: {driver: gpio_input, pin: GPIO25}
interlocks:
  - {name: lid_open, read: lid.read, require: active == 0, every: 2s, max_age: 10s}
supplies: {stock: {amount: 40, unit: mL}, wells: {rows: 3, columns: 4}}
routines:
  wash:
    parameters: {n: {default: 2, integer: true, min: 1, max: 3}}
    tasks:
      - {name: rinses, times: =n, tasks: [{name: rinse, run: rig.rinse}, {name: soak, wait: 1s}]}
      - {name: empty, run: rig.drain}
  prime:
    tasks: [{name: light, run: lamp.on}, {name: spot, take: wells}, {name: purge, run: rig.dose, with: {ml: 0.5}}, {name: clean, do: wash, with: {n: 1}}]
  park:
    tasks: [{name: clean, do: wash, with: {n: 3}}]
  trickle:
    tasks: [{name: wet, run: rig.rinse}, {name: start, run: rig.flow}]
  air:
    tasks: [{name: both, parallel: [{name: blow, run: fan.on}, {name: start, run: rig.flow}]}, {name: dry, wait: 5s}]
protocols:
  filling:
    constants: {gain: 1.00}
    inputs: [{key: want, type: continuous, bounds: [1, 3], step: 0.1}]
    tasks:
      - name: fill
        until: probe.value >= 10 * want
        at_most: 5
        tasks:
          - {name: step, take: stock, amount: "=previous(probe.value, 0) < 10 ? 1 : 0.5"}
          - {name: halves, times: 2, tasks: [{name: add, run: rig.dose, with: {ml: =step.amount / 2}}]}
          - {name: mix, wait: 2s}
          - {name: probe, run: rig.read}
    cleanup: [{name: clean, do: wash, times: 2}]
    outputs:
      - {key: total, formula: =sum(add.ml)}
      - {key: probe.value}
      - {key: probe.drift}
      - {key: scaled, formula: =gain * probe.value}
      - {key: net, formula: =probe.value - blank.probe.value, objective: maximize}
  looking:
    inputs:
      - {key: grams, type: continuous, bounds: [0.1, 2], step: 0.01}
      - {key: solvent, type: categorical, values: {water: {ml_per_g: 1}, hexane: {ml_per_g: 1.5}}}
    tasks:
      - {name: spot, take: wells}
      - {name: add, run: rig.dose, with: {ml: =grams * solvent.ml_per_g}}
      - {name: watch, until: look.haze < 70, at_most: 3, tasks: [{name: look, manual: Look at it, values: [haze]}]}
      - {name: level, run: rig.level}
      - {name: weighings, times: 2, tasks: [{name: scale, manual: "Weigh {spot.well}", values: [grams]}]}
    cleanup: [{name: clean, do: wash, times: 2}]
    outputs: [{key: weighed, formula: =sum(scale.grams), objective: maximize}]
campaigns:
  - {name: looking, protocol: looking, max_protocol_runs: 9, max_concurrent_protocol_runs: 2, standby: {do: trickle, for: 20s}, after: park, seed: 1}
  - {name: filling, protocol: filling, max_protocol_runs: 9, before: prime, standby: {do: trickle, for: 20s}, after: park, seed: 1,
     controls: [{name: blank, every: 4, inputs: {want: 0}}, {name: standard, every: 3, inputs: {want: 1}, limits: {probe.drift: {max: 0}}}]}
sim:
  state: {ml: 0, flowing: 0}
  devices:
    rig:
      rules:
        - {match: ^STOP$, set: {flowing: 0}, reply: OK}
        - {match: ^FLOW$, set: {flowing: 1}, reply: OK}
        - {match: '^DOSE (?P<v>\S+)$', set: {ml: =ml + v}, takes: 100ms, reply: OK}
        - {match: ^(DRAIN|RINSE)$, set: {ml: 0}, takes: 100ms, reply: OK}
        - {match: '^READ\?$', reply: "VAL {10 * ml:.3f} {floor(elapsed % 300 / 250):.0f}"}
        - {match: '^LEVEL\?$', reply: "ML {ml:.3f}"}
