# Copy this to .github/workflows/. It needs a runner of your own with the label "gpu" and with gpuassay installed,
# and GitHub Pages set to deploy from Actions. The history stays on the runner, outside the workspace.
name: gpuassay nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency:
  group: gpuassay-nightly

permissions:
  contents: read

jobs:
  measure:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 330
    outputs:
      site: ${{ steps.upload.outcome }}
    steps:
      - uses: actions/checkout@v4
      # Build your own suites here, and name them with --suite.
      - name: Check, benchmark, store and write the site
        shell: bash
        run: |
          status=0
          gpuassay nightly --db "$HOME/gpuassay/history.db" --out "$RUNNER_TEMP/site" \
            --commit "$GITHUB_SHA" --tier full --time-limit 5h --require-device || status=$?
          ((status == 3)) || exit "$status"
          echo "::warning::Inconclusive: a time may be slower, but other work loaded the runner"
      # The site matters most on the nights that fail.
      - id: upload
        if: ${{ !cancelled() }}
        uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ runner.temp }}/site

  publish:
    needs: measure
    if: ${{ !cancelled() && needs.measure.outputs.site == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
