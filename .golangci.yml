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
        floor-3:
          files: ["${config-path}/internal/{agent,alert,claim,config,report,table}/**", "!$test"]
          deny:
            - {pkg: labagent$, desc: it is on floor 6}
            - {pkg: labagent/internal/cli, desc: it is on floor 5}
            - {pkg: labagent/internal/api, desc: it is on floor 4}
            - {pkg: labagent/internal/web, desc: it is on floor 4}
        floor-3-agent:
          files: ["${config-path}/internal/agent/**", "!$test"]
          deny:
            - {pkg: labagent/sim, desc: the agent never knows whether it is simulated}
        floor-4:
          files: ["${config-path}/internal/{api,web}/**", "!$test"]
          deny:
            - {pkg: labagent$, desc: it is on floor 6}
            - {pkg: labagent/internal/cli, desc: it is on floor 5}
        only-the-journal-has-sql:
          files: [$all, "!${config-path}/journal/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: go through the journal package}
            - {pkg: github.com/mattn/go-sqlite3, desc: go through the journal package}
formatters:
  enable: [gofmt]
