#!/usr/bin/env bash
# Installs the test programs that the slow tests here run, so that those tests need no network. Maven
# and its plugins are Debian's, from .ci/run.
set -euo pipefail
folder="$(dirname "$0")/../../.clients/runners"
mkdir -p "$folder"/js
cd "$folder"
folder=$(pwd -P)

[ -x conda/bin/gradle ] || micromamba create --quiet --yes --prefix "$folder/conda" --channel conda-forge go-nocgo gradle
[ -d js/node_modules ] || npm install --prefix js --silent --no-audit --no-fund jest@30 mocha@12 vitest@4
[ -x python/bin/tox ] || { python3 -m venv python && python/bin/pip install --quiet django tox uv; }
[ -x old-node/bin/node ] || micromamba create --quiet --yes --prefix "$folder/old-node" --channel conda-forge nodejs=12
