devices:
  door: {driver: gpio_input, pin: GPIO27}
  lamp: {driver: relay, pin: GPIO17}
  heater: {driver: relay, pin: GPIO22}
  valve: {driver: relay, pin: GPIO23, active_low: true}
  pump: {driver: gpio_pump, pin: GPIO24, ml_per_s: 1}
  script:
    driver: command
    command: [sh, -c, 'ls -l /proc/self/fd/ >descriptors; echo {}']
    safe: false
    actions: {go: {}}

interlocks:
  - {name: shut, read: door.read, require: active == 0, every: 50ms, max_age: 1m}
