version: "2"
run:
  build-tags: [e2e]
linters:
  enable: [depguard, errorlint, gocritic, lll, misspell, nilerr, revive, unconvert, unparam]
  settings:
    lll:
      tab-width: 1
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          # Graphs read as arithmetic only with GoMLX's operations unqualified.
          arguments: [{allowedPackages: [github.com/gomlx/gomlx/core/graph]}]
    staticcheck:
      dot-import-whitelist: [github.com/gomlx/gomlx/core/graph]
    # The arrows of docs/architecture.md.
    depguard:
      rules:
        quant:
          files: ["**/quant/**"]
          deny:
            - pkg: quantmark.io/quantmark/trainer
            - pkg: quantmark.io/quantmark/api
        operator:
          files: ["**/controllers/**", "**/api/**", "**/cmd/quantmark-operator/**"]
          deny:
            - pkg: quantmark.io/quantmark/trainer
            - pkg: quantmark.io/quantmark/quant
            - pkg: github.com/gomlx
            - pkg: github.com/aws
        trainer-packages:
          files: ["**/trainer/*/**"]
          deny:
            - pkg: quantmark.io/quantmark/api
            - pkg: k8s.io
        signature:
          files: ["**/trainer/signature/**"]
          deny:
            - pkg: quantmark.io/quantmark/trainer
        plant:
          files: ["**/trainer/plant/**", "!$test"]
          deny:
            - pkg: quantmark.io/quantmark/trainer/store
            - pkg: quantmark.io/quantmark/trainer/work
            - pkg: os
  exclusions:
    rules:
      - linters: [lll]
        source: '^\s*// \+kubebuilder'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [quantmark.io]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
