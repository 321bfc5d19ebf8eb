name: book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: true

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Test
        run: .ci/run
      - name: Build the site and the PDF
        run: |
          .venv/bin/noisebounds build --pdf --live
          cp _build/pdf/book.pdf _build/html/
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: launch
          path: _build/launch

  platforms:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: windows-latest, python: "3.13", pins: --constraint constraints.txt}
          - {os: macos-latest, python: "3.13", pins: --constraint constraints.txt}
          - {os: ubuntu-latest, python: "3.11", pins: '"torch==2.11.*"'}  # the oldest torch
          - {os: ubuntu-latest, python: "3.14", pins: --upgrade}  # the newest of everything
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        run: python -m pip install ${{ matrix.pins }} --editable ".[dev]"
      - name: Test the library
        run: python -m pytest tests/{certify,data,inputs,networks,norms,posteriors,records,theory}
      - name: Run a chapter
        run: noisebounds run 16 --profile quick

  deploy:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - name: Start the branch that Colab and Binder open
        run: git switch --orphan notebooks
      - uses: actions/download-artifact@v8
        with:
          name: launch
      - name: Publish that branch
        run: |
          git add --all
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Derive the notebooks from $GITHUB_SHA"
          git push --force origin notebooks
      - id: pages
        uses: actions/deploy-pages@v5
