# Sets every option of every stock driver, and uses every device.
devices:
  rig:
    driver: text
    <<: &line {baud: 4800, format: 7E2, rtscts: true, timeout: 4s, echo: true, boot_wait: 1s, gap: 5ms}
    port: /dev/rig
    profile: oven.yaml
    send_end: "\r"
    reply_end: "\r"
    constants: {max: 0x10, port: 010, unit: "7"}
    identify: {send: "ID?", expect: RIG}
    strangers: OTHER
    challenge: [{send: WHO, expect: ME}]
    setup: [{send: 010, expect: OK, timeout: 2s, wait: 1s, repeat: safe}]
    safe: [{send: STOP}]
    keepalive: {send: PING, every: 5s}
    reset_banner: BOOT
    ignore: "^#"
    error: "^NO"
    derive: {min: = level * 2, other: =spare + 1}
    actions:
      unused: {repeat: reading, steps: [{send: U, expect: "(?P<spare>.+)"}]}
      safe:
        doc: Has the name of an option.
        repeat: safe
        parameters:
          timeout: {doc: d, unit: mL, min: 0, max: =max, integer: true, default: 2}
          dye: {text: true, values: [red, blue], default: red}
        results:
          level: {doc: d, unit: cm, text: false, words: {"ON": 1, low: 0}, min: 0, max: 9, invalid: [-127], frozen_after: 5}
        steps:
          - {send: "GO {timeout:d} {dye}", if: timeout > 0, wait: 2s}
          - {send: "L?", expect: '^(?P<level>\S+)$', check: "level  > 0", every: 1s, times: 2, timeout: 9s, repeat: reading, keeps: level}
  camera:
    driver: command
    command: [python3, camera.py, 010]
    timeout: 1m
    safe: true
    actions:
      unused: {}
      snap:
        doc: d
        repeat: reading
        parameters: {ms: {doc: d, unit: ms, min: 1, max: 500, integer: true, default: 20}}
        results: {error: {doc: d, unit: px, min: 0, max: 5, invalid: [-1], frozen_after: 3}, image: {text: true}}
  syringe: {driver: ne1000, <<: *line, port: /dev/a, address: 3, diameter_mm: 14.430, max_ml: 9, max_ml_per_min: 8}
  plate: {driver: ika, <<: *line, port: /dev/b, send_end: " \r \n", max_celsius: 99, max_rpm: 900, watchdog: 40s, stir_when_safe: true}
  balance: {driver: mtsics, <<: *line, port: "emulated:balance"}
  valve: {driver: vici, <<: *line, port: /dev/d, positions: 6, safe_port: 1, id: 2}
  supply: {driver: scpi_supply, <<: *line, port: /dev/e, send_end: "\r", reply_end: "\r", remote: true, max_volts: 5, max_amps: 1}
  meter: {driver: scpi_meter, <<: *line, port: /dev/f, send_end: "\r", reply_end: "\r", remote: true}
  bath:
    driver: modbus
    <<: *line
    port: /dev/g
    unit: 2
    framing: tcp
    safe: {max: 0}
    registers:
      max: {address: 0x10, table: holding, type: int32, word_order: low_first, scale: 0.10, unit: °C, writable: true, repeat: safe, min: 0, max: 9, invalid: [-1], frozen_after: 9}
      command: {address: 0x20, writable: true, repeat: never}
      celsius: {address: 1, table: input}
      unused: {address: 2}
  ph_serial: {driver: ezo_ph, <<: *line, port: /dev/h}
  ph_chip: {driver: ezo_ph, bus: 2, address: 0x64}
  ph_usual: {driver: ezo_ph, address: 0x63}
  adc: {driver: ads1115, bus: 2, address: 0x49, channel: 1, full_scale: 2.048, min: 0, max: 2, invalid: [0], frozen_after: 4}
  adc_usual: {driver: ads1115, address: 72, channel: 0, full_scale: 4.096}
  colour: {driver: tcs34725, bus: 2, address: 0x30, gain: 16, integration: 24ms}
  couple: {driver: max31855, spi: "0.1", min: 0, max: 99, invalid: [0], frozen_after: 4}
  probe: {driver: ds18b20, id: 28-01, max_step: 3, min: 0, max: 99, invalid: [0], frozen_after: 4}
  door: {driver: gpio_input, pin: GPIO5, active_low: true, pull: down}
  lamp: {driver: relay, pin: GPIO6, active_low: false}
  pump: {driver: gpio_pump, pin: GPIO7, active_low: true, ml_per_s: 0.5, max_ml: 4}
  times: {driver: multiplier, <<: *line, port: /dev/i, delay: 1s}
  score: {driver: analyzer, <<: *line, port: /dev/j, delay: 1s}
  score_emulated: {driver: analyzer}
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [1, 2]}]
    tasks:
      - {name: a, run: rig.safe}
      - {name: b, run: rig.heat, with: {celsius: 40}}
      - {name: c, run: camera.snap}
      - {name: d, run: syringe.dose, with: {ml: =x}}
      - {name: e, run: plate.read}
      - {name: f, run: balance.read}
      - {name: g, run: valve.read}
      - {name: h, run: supply.read}
      - {name: i, run: meter.read}
      - {name: j, run: bath.set_max, with: {value: 1}}
      - {name: k, run: bath.set_command, with: {value: 1}}
      - {name: l, run: bath.read_celsius}
      - {name: m, run: ph_serial.read}
      - {name: n, run: ph_chip.read}
      - {name: o, run: ph_usual.read}
      - {name: p, run: adc.read}
      - {name: q, run: adc_usual.read}
      - {name: r, run: colour.read}
      - {name: s, run: couple.read}
      - {name: t, run: probe.read}
      - {name: u, run: door.read}
      - {name: v, run: lamp.off}
      - {name: w, run: pump.dose, with: {ml: 1}}
      - {name: x1, run: times.multiply, with: {number: 1, factor: 2}}
      - {name: x2, run: score.score, with: {product: 1}}
      - {name: x3, run: score_emulated.score, with: {product: 1}}
    outputs: [{key: x3.loss, objective: minimize}]
campaigns: [{name: c, protocol: p}]
