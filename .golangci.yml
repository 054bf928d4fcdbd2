version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        # It returns a notice, which is an error only by its type.
        - github.com/siftbus/siftbus/broker/brokertest.AwaitNotice
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
