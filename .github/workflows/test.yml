name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      # It installs the packages and programs that the tests need.
      - run: npm test
      - run: npm run lint
      - name: Drive the real pmset, pgrep and launchctl
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: bash .github/real-mac.sh
