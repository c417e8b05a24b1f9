devices:
  pump: {driver: gpio_pump, pin: GPIO17, ml_per_s: 1, max_ml: 5}

supplies:
  vials: {from: 1, to: 4}
  acid: {amount: 50, unit: mL}

protocols:
  # Each run waits for a person, so a test sets the pace.
  count:
    tasks:
      - {name: lab, manual: "Measure sample {x}", values: [yield]}
    inputs:
      - {key: x, type: discrete, values: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
    outputs:
      - {key: lab.yield, objective: maximize, valid: [0, 100], unit: "%"}
    optimizer: {type: grid}

  # A run stays on the bench, between two doses, until a person confirms.
  dose:
    tasks:
      - {name: first, run: pump.dose}
      - {name: cap, manual: Cap the vial}
      - {name: second, run: pump.dose, with: {ml: 1}}
    inputs:
      - {key: first.ml, type: discrete, values: [1, 2, 3]}
    outputs:
      - {key: second.ml, objective: minimize}
    optimizer: {type: grid}

  vials:
    tasks:
      - {name: vial, take: vials}
      - {name: fill, run: pump.dose}
      - {name: hplc, manual: "HPLC of vial {vial.number}", values: [yield]}
    inputs:
      - {key: fill.ml, type: continuous, bounds: [1, 5], step: 0.1}
    outputs:
      - {key: hplc.yield, objective: maximize}
    optimizer: {type: random}

  acid:
    constants: {gain: 1}
    tasks:
      - {name: lab, manual: Weigh, values: [tare, yield, dimer]}
    inputs:
      - {key: pH, type: continuous, bounds: [1, 14]}
      - {key: solvent, type: categorical, values: [water, "010"]}
      - {key: minutes, type: continuous, bounds: [1, 60], unit: min}
    outputs:
      - {key: lab.yield, objective: maximize}
      - {key: lab.dimer, max: 9}
    optimizer: {type: random}

  pour:
    tasks:
      - {name: pour, take: acid, amount: =ml}
    inputs:
      - {key: ml, type: discrete, values: [30, 40, 60]}
    outputs:
      - {key: pour.left, objective: maximize}
    optimizer: {type: grid}

  markup:
    tasks:
      - {name: lab, manual: "<b class=injected>Weigh</b> {solvent}", values: [yield]}
    inputs:
      - {key: solvent, type: categorical, values: ["<img class=injected src=x>", "</text><a class='injected'/>"]}
    outputs:
      - {key: lab.yield, objective: maximize, unit: "<i class=injected>"}
    optimizer: {type: grid}

  quick:
    tasks:
      - {name: f, compute: {loss: =(a - 0.3)^2 + (b - 0.6)^2 + 0.1 * c}}
    inputs:
      - {key: a, type: continuous, bounds: [0, 1]}
      - {key: b, type: continuous, bounds: [0, 1]}
      - {key: c, type: continuous, bounds: [0, 1]}
    outputs:
      - {key: f.loss, objective: minimize}
    optimizer: {type: random}

  # It can learn from count.
  modelled:
    tasks:
      - {name: lab, manual: Measure, values: [yield]}
    inputs:
      - {key: x, type: continuous, bounds: [1, 20]}
    outputs:
      - {key: lab.yield, objective: maximize}
