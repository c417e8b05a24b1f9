# Match a colour by mixing three food dyes: a first self-driving rig, with only
# parts that plug into a Raspberry Pi. Four peristaltic pumps fill a cuvette, a
# colour sensor looks through it, and a fifth pump drains it.
#
#   labagent run colour-mixing.yaml --sim

devices:
  # Time each pump over 10 mL to find its ml_per_s.
  red: {driver: gpio_pump, pin: GPIO17, ml_per_s: 0.2, max_ml: 3}
  yellow: {driver: gpio_pump, pin: GPIO27, ml_per_s: 0.2, max_ml: 3}
  blue: {driver: gpio_pump, pin: GPIO22, ml_per_s: 0.2, max_ml: 3}
  water: {driver: gpio_pump, pin: GPIO23, ml_per_s: 1, max_ml: 10}
  drain: {driver: relay, pin: GPIO24}
  sensor: {driver: tcs34725}
  # A float switch in the waste bottle. It opens when the bottle is full, so a
  # broken wire stops the rig too.
  waste_float: {driver: gpio_input, pin: GPIO25, pull: up}

interlocks:
  - {name: waste_full, read: waste_float.read, require: active == 0, every: 1s, max_age: 5s}

supplies:
  reservoir: {amount: 1000, unit: mL}

routines:
  prime:
    description: Fill the tubes with dye, and wash what came through out of the cuvette.
    tasks:
      - {name: dose, each: &dyes [red, yellow, blue], run: $each.dose, with: {ml: 1}}
      - {name: wash, do: rinse}
  rinse:
    description: Empty the cuvette, and rinse it with water.
    tasks:
      - {name: empty, run: drain.pulse, with: {seconds: 15}}
      - {name: fill, run: water.dose, with: {ml: 10}}
      - {name: empty_again, run: drain.pulse, with: {seconds: 15}}

protocols:
  match_colour:
    # The colour to match, as the light that passes: 255 is as much as through water.
    constants: {want.r: 120, want.g: 160, want.b: 60}
    inputs:
      # Each dye is left out, or dosed from 0.1 to 3 mL. $each stands for its name.
      - {key: $each_ml, each: *dyes, type: continuous, bounds: [0.1, 3], step: 0.02, allow_zero: true, unit: mL}
    constraints:
      - red_ml + yellow_ml + blue_ml <= 5
    tasks:
      - {name: stock, take: reservoir, amount: 20}
      # Water goes in first, and serves as the blank.
      - {name: fill, run: water.dose, with: {ml: =10 - red_ml - yellow_ml - blue_ml}}
      - {name: blank, run: sensor.read, samples: 3}
      - name: add
        parallel:
          - {name: dose, each: *dyes, if: $each_ml > 0, run: $each.dose, with: {ml: =$each_ml}}
      - {name: mix, wait: 20s}
      - {name: look, run: sensor.read, samples: 3}
      - name: colour
        compute:
          r: =255 * look.red / blank.red
          g: =255 * look.green / blank.green
          b: =255 * look.blue / blank.blue
          distance: =sqrt((colour.r - want.r)^2 + (colour.g - want.g)^2 + (colour.b - want.b)^2)
    cleanup:
      - {name: wash, do: rinse}
    outputs:
      - {key: colour.distance, objective: minimize}
      # Because these are listed, the optimizer models them and calculates the distance.
      - {key: colour.r}
      - {key: colour.g}
      - {key: colour.b}

campaigns:
  - {name: leaf_green, protocol: match_colour, before: prime, max_protocol_runs: 40, stop_when: colour.distance < 3, seed: 1}
  # The same rig and dyes, so it starts from what the first campaign measured.
  - name: brick_red
    protocol: match_colour
    global_parameters: {want: {r: 200, g: 100, b: 80}}
    learn_from: [leaf_green]
    max_protocol_runs: 20
    stop_when: colour.distance < 3
    seed: 1

# Used only by --sim: the dyes absorb by the Beer-Lambert law.
sim:
  state: {ml: 0, r: 0, y: 0, b: 0}   # mL in the cuvette: in all, and of each dye
  derived:
    draining: =0.4 * drain.on        # share of the contents that leaves each second
    volume: =max(ml, 1)
  rates:
    ml: =0.2 * (red.on + yellow.on + blue.on) + water.on - draining * ml
    r: =0.2 * red.on - draining * r
    y: =0.2 * yellow.on - draining * y
    b: =0.2 * blue.on - draining * b
  devices:
    sensor:
      reads:
        red: =9000 * 10^(-(0.1 * r + 0.05 * y + 3.0 * b) / volume) + noise(20)
        green: =11000 * 10^(-(2.5 * r + 0.2 * y + 0.7 * b) / volume) + noise(20)
        blue: =8000 * 10^(-(1.2 * r + 3.0 * y + 0.1 * b) / volume) + noise(20)
    waste_float:
      reads: {active: "=water.ml > 2000 ? 1 : 0"}
