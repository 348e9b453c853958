# Copy this to .github/workflows/. It uploads nothing that holds a prompt, an attack or a reply.
name: scan
on: [workflow_dispatch, pull_request]
permissions:
  actions: read
  contents: read
  security-events: write
jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: pip install ./vendor/safety-factory    # wherever you keep your copy
      - run: ./start-test-copy.sh                   # your app, with its tools disconnected
      - run: >
          factory scan --target http:app.yaml --system-prompts system-prompt.txt --tools tools.json
          --redact --out results > /dev/null 2>&1
        # Its output quotes the prompt's rules, so it is dropped. Keep it if the job's log is private.
      - if: always() && hashFiles('results/scan.sarif') != ''
        uses: github/codeql-action/upload-sarif@v3
        with: {sarif_file: results/scan.sarif, category: safety-factory}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: scan
          path: |
            results/report-redacted.html
            results/junit.xml
