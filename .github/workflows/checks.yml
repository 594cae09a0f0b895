name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The accuracy checks of .ci/run are left out, because their data is not in the repository.
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: make lint
      - run: make test
      - run: .ci/wheel.sh

  demo:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install --prefer-binary .
      - name: Run the demo outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          greenview demo
          test -s demo-report.html

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - name: Start the cluster
        run: |
          for name in POSTGRES REDIS FLOWER; do echo "${name}_PASSWORD=$(openssl rand -hex 16)"; done > .env
          cp -r greenview/town/demo_data input
          docker compose up -d --build
      - name: Run a job
        run: |
          docker compose run --rm -T cli submit --name town --source /input/photos --districts /input/districts.geojson --wait
          docker compose run --rm -T cli districts town
      - name: Find the job in Flower
        run: |
          password=$(sed -n 's/^FLOWER_PASSWORD=//p' .env)
          curl --fail --retry 10 --retry-all-errors --user "greenview:$password" --output metrics.txt http://127.0.0.1:5555/metrics
          grep -F 'greenview_job_state{name="town",state="done"} 1' metrics.txt
      - if: failure()
        run: docker compose logs
