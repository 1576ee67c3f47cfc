# The tests, and the conformance jobs. With a baseline in reports/baselines, a conformance job fails only on a
# regression; without, on any finding.
name: conformance

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *" # Drivers and libraries change without a commit.
  workflow_dispatch:

permissions:
  contents: read

# A run that waits for a runner gives way to the next one.
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    # This runner has no CUDA, so the tests of the CUDA code skip.
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - name: Build and test
        run: scripts/test

  cpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # The backends are named so that one that stops working fails the job, rather than being left out.
      - name: Build and run
        run: >-
          scripts/run --backend cpu --backend onednn --jobs "$(nproc)" --report "$RUNNER_TEMP/report"
          ${{ hashFiles('reports/baselines/cpu.json') && '--baseline reports/baselines/cpu.json' || '' }}
      - name: Show the summary
        if: always()
        run: cat "$RUNNER_TEMP/report/summary.md" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: opdiff-cpu
          path: ${{ runner.temp }}/report

  gpu:
    # Needs a runner with CUDA 12 or later and cuDNN 9, named by the repository variable OPDIFF_GPU_RUNNER.
    # Without the variable the job is skipped, since GitHub would wait a day for a runner. A fork's code is kept off it.
    if: >-
      vars.OPDIFF_GPU_RUNNER != '' &&
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ${{ vars.OPDIFF_GPU_RUNNER }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - name: Build and run
        run: >-
          scripts/conformance --jobs "$(nvidia-smi --list-gpus | wc -l)" --report "$RUNNER_TEMP/report"
          ${{ hashFiles('reports/baselines/gpu.json') && '--baseline reports/baselines/gpu.json' || '' }}
      - name: Show the summary
        if: always()
        run: cat "$RUNNER_TEMP/report/summary.md" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: opdiff-gpu
          path: ${{ runner.temp }}/report
