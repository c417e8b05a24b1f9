# Two instruments that speak alike, on ports that may change places, with settings that a restart loses in silence.
devices:
  heater: {driver: scpi_supply, port: /dev/heater, max_volts: 30, max_amps: 3}
  led: {driver: scpi_supply, port: /dev/led, max_volts: 3, max_amps: 0.1}
protocols:
  glow:
    inputs: [{key: warm.volts, type: continuous, bounds: [10, 24], step: 0.1}]
    tasks:
      - {name: warm, run: heater.set, with: {amps: 2}}
      - {name: light, run: led.set, with: {volts: 2, amps: 0.05}}
      - {name: hold, wait: 20s}
      - {name: look, run: led.read}
    outputs: [{key: look.volts, objective: maximize}]
campaigns:
  - {name: glow, protocol: glow, max_protocol_runs: 9, seed: 1}
