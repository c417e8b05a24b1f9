# Titrate diluted vinegars with 0.1 M sodium hydroxide, with a blank and a standard.
#
#   valve: 1 pure water, 2 standard, 3 to 10 samples -- sampler --+
#   water --------------------------------------------------------+-- stirred beaker -- drain
#   burette, a syringe of NaOH -----------------------------------+   with a pH electrode
#
#   labagent run titration.yaml --sim
#   labagent do titration.yaml rinse ml=10 --sim

devices:
  burette: {driver: ne1000, port: /dev/serial/by-id/usb-pump, diameter_mm: 26.59, max_ml: 2}
  valve: {driver: vici, port: /dev/serial/by-id/usb-valve, positions: 10}
  meter: {driver: ezo_ph, bus: 1}
  sampler: {driver: gpio_pump, pin: GPIO17, ml_per_s: 0.5, max_ml: 10}
  water: {driver: gpio_pump, pin: GPIO27, ml_per_s: 2, max_ml: 40}
  drain: {driver: relay, pin: GPIO22}
  stirrer: {driver: relay, pin: GPIO23}

supplies:
  naoh: {amount: 60, unit: mL}

routines:
  rinse:
    description: Empty the beaker, and rinse it with water.
    parameters: {ml: {default: 30, max: 40, unit: mL}}
    tasks:
      - {name: pour, run: drain.pulse, with: {seconds: 15}}
      - {name: fill, run: water.dose, with: {ml: =ml}}
      - {name: pour_again, run: drain.pulse, with: {seconds: 15}}
  prime:
    description: Push the air out of the burette's tip, and start the stirrer.
    tasks:
      - {name: stir, run: stirrer.on}   # it stays on for the runs
      - {name: stock, take: naoh, amount: 1}
      - {name: purge, run: burette.dose, with: {ml: 1, ml_per_min: 10}}
      - {name: wash, do: rinse, times: 2}
  store:
    description: Leave the electrode wet.
    tasks: [{name: cover, run: water.dose, with: {ml: 30}}]

protocols:
  acidity:
    constants: {naoh_molar: 0.1, aliquot_ml: 10}
    inputs:
      - {key: port, type: discrete, values: [3, 4, 5, 6, 7, 8, 9, 10]}
    tasks:
      - {name: choose, run: valve.select, with: {port: =port}}
      - {name: aliquot, run: sampler.dose, with: {ml: =aliquot_ml}}
      - {name: dilute, run: water.dose, with: {ml: 20}}
      - name: titrate
        until: probe.ph > 8.2
        at_most: 80
        tasks:
          # The steps shrink as the end point nears. The blank goes drop by drop.
          - name: step
            take: naoh
            amount: "=port == 1 or previous(probe.ph, 0) > 6.2 ? 0.01 : previous(probe.ph, 0) > 5.3 ? 0.05 : 0.25"
          - {name: add, run: burette.dose, with: {ml: =step.amount, ml_per_min: 5}}
          # Read until the electrode has settled.
          - {name: probe, run: meter.read, every: 2s, until: abs(ph - previous(ph)) < 0.02, timeout: 2m}
    cleanup:
      - {name: wash, do: rinse}
    outputs:
      - {key: titre, formula: =sum(add.ml), unit: mL}
      - {key: acid, formula: =1000 * naoh_molar * (titre - blank.titre) / aliquot_ml, unit: mM}
    optimizer: {type: grid}

campaigns:
  - name: vinegars
    protocol: acidity
    max_protocol_runs: 8
    before: prime
    after: store
    controls:
      # The blank is what the water alone takes. The standard is 25 mM acetic acid.
      - {name: blank, every: 4, inputs: {port: 1}, limits: {titre: {max: 0.2}}}
      - {name: standard, every: 4, inputs: {port: 2}, limits: {acid: {min: 24.5, max: 25.5}}}

# Used only by --sim. The pH follows from the charge balance of acetic acid and
# its sodium salt, Na + H = acetate + OH. The water has 0.37 mM of acid of its own.
sim:
  state: {ml: 0, acid: 0, sodium: 0, earlier_ph: 7, dosed_at: 0}   # the first three are mL and mmol in the beaker
  derived:
    # Ports 3 to 10 hold 18, 21, ... 39 mM.
    sample_molar: "=valve.position == 1 ? 0 : valve.position == 2 ? 0.025 : 0.009 + 0.003 * valve.position"
    draining: =0.8 * drain.on
    ka: =1.75e-5
    na: =max(sodium, 0) / max(ml, 1)
    excess: =max(acid, 0) / max(ml, 1) - na
    # The balance is a cubic in H. Without OH it is a quadratic, whose root then stands in for one H of the cubic.
    rough: =(sqrt((ka + na)^2 + 4 * ka * max(excess, 0)) - ka - na) / 2
    p: =ka * excess + 1e-14
    q: =ka + na + rough
    ph: =-log10((p + sqrt(p^2 + 4e-14 * ka * q)) / (2 * q))
  rates:
    ml: =0.5 * sampler.on + 2 * water.on + burette.ml_per_min / 60 - draining * ml
    acid: =0.5 * sampler.on * sample_molar + 2 * water.on * 0.00037 - draining * acid
    sodium: =0.1 * burette.ml_per_min / 60 - draining * sodium
  events:
    - {when: burette.ml_per_min > 0, set: {earlier_ph: =ph, dosed_at: =elapsed}}
  devices:
    meter:
      # The electrode lags behind each addition, and much more in an unstirred beaker.
      reads: {ph: "=ph + (earlier_ph - ph) * exp((dosed_at - elapsed) / (stirrer.on == 1 ? 1 : 60)) + noise(0.003)"}
