# Himmelblau's function: the smallest campaign, with a known answer. There are
# four minima, all 0. One is at x = 3, y = 2. The objective is a formula of the
# inputs alone, so the optimizer needs no model and finds one at once.
#
#   labagent run himmelblau.yaml

protocols:
  himmelblau:
    tasks:
      # A value that starts with = is a formula. This one becomes f.value.
      - name: f
        compute:
          value: =(x^2 + y - 11)^2 + (x + y^2 - 7)^2
    inputs:
      - {key: x, type: continuous, bounds: [-5, 5]}
      - {key: y, type: continuous, bounds: [-5, 5]}
    outputs:
      - {key: f.value, objective: minimize}
    optimizer: {type: bayes}

campaigns:
  - name: himmelblau
    protocol: himmelblau
    max_protocol_runs: 60
    stop_when: f.value < 0.01   # good enough: end early
    seed: 1
