# A weekend of flow chemistry: yield against cost for the substitution of
# 2,4-difluoronitrobenzene by pyrrolidine.
#
#   substrate, 0.1 M --+
#                      +-- 0.5 mL stirred reactor -- back pressure -- valve -- waste (1)
#   amine, 0.2 M ------+   on a hotplate              regulator              `- vials (2 to 40)
#
#   labagent run flow-reaction.yaml --sim
#
# A Pi that dies switches nothing off. Set the hotplate's own safety dial.

devices:
  # Two pumps share one cable, and differ by address.
  substrate: {driver: ne1000, port: /dev/serial/by-id/usb-pumps, address: 0, diameter_mm: 26.59}
  amine: {driver: ne1000, port: /dev/serial/by-id/usb-pumps, address: 1, diameter_mm: 26.59}
  plate: {driver: ika, port: /dev/serial/by-id/usb-hotplate, max_celsius: 125}
  valve: {driver: vici, port: /dev/serial/by-id/usb-valve, positions: 40, safe_port: 1}
  # A 0 to 20 bar transducer, giving 0.5 to 2.5 V. A broken wire reads below min, and trips.
  gauge:
    driver: ads1115
    min: 0.3
    derive: {bar: =(volts - 0.5) * 10}
  # Your own script injects from the vial, and prints {"millimolar": 31.4}.
  hplc:
    driver: command
    command: [python3, hplc.py]
    timeout: 45m
    safe: false
    actions:
      assay:
        parameters: {vial: {integer: true, min: 2, max: 40}}
        results: {millimolar: {unit: mM}}

safe_order: [substrate, amine, valve]   # the flow stops before the valve turns

interlocks:
  - {name: blockage, read: gauge.read, require: bar < 12, every: 1s, max_age: 5s, blame: condition}
  - {name: overheating, read: plate.read, require: celsius < 135, every: 5s, max_age: 20s}

supplies:
  vials: {from: 2, to: 40}
  substrate_syringe: {amount: 60, unit: mL}
  amine_syringe: {amount: 60, unit: mL}

routines:
  trickle:
    description: Keep the reactor flowing to waste, so that the amine's salt does not settle in it.
    tasks:
      - {name: stock, take: substrate_syringe, amount: 0.6}
      - {name: stir, run: plate.stir, with: {rpm: 200}}
      - {name: start, run: substrate.start, with: {ml: 0.6, ml_per_min: 0.005}}

protocols:
  substitution:
    constants:
      reactor_ml: 0.5
      euro.substrate_ml: 0.4
      euro.amine_ml: 0.1
      euro.hour: 0.5
    inputs:
      - {key: temperature, type: continuous, bounds: [40, 120], step: 1, unit: °C}
      - {key: residence, type: continuous, bounds: [8, 40], step: 0.5, unit: min}
      - {key: equivalents, type: continuous, bounds: [1, 4], step: 0.05}
    tasks:
      - name: feed
        compute:
          flow: =reactor_ml / residence                  # mL/min
          substrate: =2 / (2 + equivalents)              # each pump's share of the flow
          amine: =equivalents / (2 + equivalents)
      - {name: vial, take: vials}
      - {name: stock, each: &pumps [substrate, amine], take: $each_syringe, amount: =5 * reactor_ml * feed.$each}
      - {name: stir, run: plate.stir, with: {rpm: 600}}
      - {name: heat, run: plate.heat, with: {celsius: =temperature}}
      - {name: settle, run: plate.read, until: abs(celsius - temperature) < 1, for: 2m, every: 10s, timeout: 1h}
      # Four reactor volumes go to waste and half of one to the vial. If the Pi
      # dies, the pumps stop by themselves after five.
      - name: start
        each: *pumps
        run: $each.start
        with: {ml: =5 * reactor_ml * feed.$each, ml_per_min: =feed.flow * feed.$each}
      - {name: flush, wait: =4 * residence * 60}
      - {name: to_vial, run: valve.select, with: {port: =vial.number}}
      - {name: collect, wait: =0.5 * residence * 60}
      - {name: to_waste, run: valve.select, with: {port: 1}}
      - {name: stop, each: *pumps, run: $each.stop}
      - {name: assay, run: hplc.assay, with: {vial: =vial.number}}
      - {name: product_seen, check: assay.millimolar > 0.5}
      - name: result
        compute:
          yield: =assay.millimolar / feed.substrate      # the stock is 100 mM
          euro_per_ml: =euro.substrate_ml * feed.substrate + euro.amine_ml * feed.amine + euro.hour / (60 * feed.flow)
          cost: =result.euro_per_ml / (assay.millimolar / 1000)
    cleanup:
      - {name: halt, each: *pumps, run: $each.stop}
      - {name: park, run: valve.select, with: {port: 1}}
    outputs:
      # Two objectives: the answer is the set of best trade-offs.
      - {key: result.yield, objective: maximize, unit: "%", valid: [0, 105]}
      - {key: result.cost, objective: minimize, unit: €/mmol}

campaigns:
  # The standby runs while the campaign is paused or has to wait.
  - {name: weekend, protocol: substitution, standby: {do: trickle, for: 2h}, max_protocol_runs: 39, seed: 1}

# Used only by --sim. The substrate (a) and the amine (b) give the wanted ortho
# product and its para isomer, and both react again. Rate constants (per M per
# second, at 90 °C) and activation energies (kJ/mol) are those of the SnAr
# benchmark in Summit, github.com/sustainable-processes/summit.
sim:
  state: {a: 0, b: 0, ortho: 0, para: 0, vial_ml: 0, vial_mmol: 0}
  derived:
    flow: =(substrate.ml_per_min + amine.ml_per_min) / 60    # mL/s
    washout: =flow / 0.5
    arrhenius: =(1 / 363.15 - 1 / (plate.celsius + 273.15)) / 0.008314
    to_ortho: =0.579 * exp(33.3 * arrhenius) * a * b
    to_para: =0.0270 * exp(35.3 * arrhenius) * a * b
    from_ortho: =0.00865 * exp(38.9 * arrhenius) * ortho * b
    from_para: =0.0163 * exp(44.8 * arrhenius) * para * b
    collecting: "=valve.position == 1 ? 0 : flow"
  rates:
    a: =0.1 * substrate.ml_per_min / 60 / 0.5 - washout * a - to_ortho - to_para
    b: =0.2 * amine.ml_per_min / 60 / 0.5 - washout * b - to_ortho - to_para - from_ortho - from_para
    ortho: =to_ortho - from_ortho - washout * ortho
    para: =to_para - from_para - washout * para
    vial_ml: =collecting
    vial_mmol: =collecting * ortho
  events:
    - {when: valve.position != 1, set: {vial_ml: 0, vial_mmol: 0}}   # a fresh vial
  devices:
    plate:
      reads: {probe: =plate.celsius + noise(0.1)}
    gauge:
      reads: {a0: "=0.5 + (flow > 0 ? 7 + 900 * flow : 0) / 10 + noise(0.002)"}
    hplc:
      rules:
        - match: assay
          takes: 30m
          results: {millimolar: =1000 * vial_mmol / vial_ml * (1 + noise(0.005))}
  # To see how the weekend copes with trouble, take away the # signs:
  # faults:
  #   - {device: amine, fault: lost_reply, match: RUN, nth: 3}
  #   - {device: valve, fault: unplug, at: 20h, for: 10s}
  #   - {device: gauge, fault: unplug, at: 50h, for: 1h}
