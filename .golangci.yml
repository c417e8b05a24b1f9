version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, unconvert, unparam, copyloopvar, nilerr]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports only go down the floors; tests may import across. Each rule lists
    # what its folders may take from this module, by prefix.
    depguard:
      rules:
        floor-0:
          files: ["${config-path}/{spec,configs}/**", "!$test"]
          deny: &module
            - {pkg: labagent, desc: imports only go down the floors in .golangci.yml}
        floor-1:
          files: ["${config-path}/{hal,journal,pruning}/**", "!$test"]
          list-mode: lax
          allow: [labagent/spec, labagent/hal]
          deny: *module
        floor-2-instruments: # drivers know nothing of campaigns, nor of their emulators
          files: ["${config-path}/{devices,sim}/**", "!$test"]
          list-mode: lax
          allow: [labagent/spec, labagent/hal]
          deny: *module
        floor-2-optimizers: # they touch neither journal nor device; hal runs their programs
          files: ["${config-path}/optimizer/**", "!$test"]
          list-mode: lax
          allow: [labagent/spec, labagent/hal, labagent/pruning, labagent/optimizer]
          deny: *module
        floor-3-bench: # they serve whoever runs a bench, with or without campaigns
          files: ["${config-path}/internal/{procedure,safety}/**", "!$test"]
          list-mode: lax
          allow: [labagent/spec, labagent/hal, labagent/journal]
          deny: *module
        floor-3:
          files: ["${config-path}/internal/{alert,bofire,claim,config,report,table}/**", "!$test"]
          deny:
            - {pkg: labagent/internal/results, desc: it is on floor 4}
        below-the-agent:
          files: ["${config-path}/internal/{alert,bofire,claim,config,report,results,table}/**", "!$test"]
          deny:
            - {pkg: labagent/internal/agent, desc: it is on floor 4 and reads results itself}
        agent:
          files: ["${config-path}/internal/agent/**", "!$test"]
          deny:
            - {pkg: labagent/sim, desc: the agent never knows whether it is simulated}
        below-floor-5:
          files: ["${config-path}/internal/{agent,alert,bofire,claim,config,report,results,table}/**", "!$test"]
          deny:
            - {pkg: labagent/internal/api, desc: it is on floor 5}
            - {pkg: labagent/internal/web, desc: it is on floor 5}
        below-floor-6:
          files: ["${config-path}/internal/**", "!${config-path}/internal/{cli,testing}/**", "!$test"]
          deny:
            - {pkg: labagent$, desc: it is on floor 7}
            - {pkg: labagent/internal/cli, desc: it is on floor 6}
            - {pkg: labagent/internal/testing, desc: it is no part of the product}
        only-the-journal-has-sql:
          files: [$all, "!${config-path}/journal/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: go through the journal package}
            - {pkg: github.com/mattn/go-sqlite3, desc: go through the journal package}
formatters:
  enable: [gofmt]
