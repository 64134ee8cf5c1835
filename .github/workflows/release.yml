# A tag vX.Y.Z publishes that version. Both registries must list this workflow as a trusted publisher of each package.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the last release is built from the history
      - name: Check that the tag is the packages' version
        run: test "v$(jq -r .version clients/typescript/package.json)" = "$GITHUB_REF_NAME"
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26.x"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: make dist packages VERSION="${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  npm:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Publish the platforms, and then the client that depends on them
        run: |
          client="./npm/codemode-codemode-${GITHUB_REF_NAME#v}.tgz"
          for package in ./npm/*.tgz; do
            if [ "$package" != "$client" ]; then npm publish --access public "$package"; fi
          done
          npm publish --access public "$client"

  pypi:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels

  github:
    needs: [npm, pypi]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
