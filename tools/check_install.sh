#!/usr/bin/env bash
# Installs a wheel, then a git URL, each into a clean environment with read-only files, and runs both
# from empty folders. It takes several minutes and the package index, so `make test` leaves it out.
set -euo pipefail
clone=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
port=${PORT:-3199}

"$clone/.venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$work" "$clone"

serves_assets() {
  local query='{"query": "{ assetNodes { id } }"}' url="http://127.0.0.1:$port/graphql"
  [[ $(curl --silent --header 'Content-Type: application/json' --data "$query" "$url") == *daily_cost_by_vendor* ]]
}

for package in "$work"/*.whl "git+file://$clone"; do
  place=$(mktemp -d -p "$work")
  python3 -m venv "$place/env"
  "$place/env/bin/pip" install --quiet --constraint "$clone/constraints.txt" "$package"
  chmod -R a-w "$place/env"
  touch "$place/installed"
  mkdir "$place/demo" "$place/real"

  (cd "$place/demo" && "$place/env/bin/billing" demo 2>/dev/null | grep '^Total')

  cd "$place/real"
  "$place/env/bin/billing" init >/dev/null
  setsid "$place/env/bin/dagster" dev --port "$port" >dagster.log 2>&1 &
  dagster=$!
  for _ in $(seq 120); do if serves_assets; then break; fi; sleep 1; done
  serves_assets && status=0 || status=1
  kill -KILL -- "-$dagster"
  [ "$status" = 0 ] || { cat dagster.log; exit 1; }

  # Permissions do not stop root, so also look for what was written.
  [ -z "$(find "$place/env" -type f -newer "$place/installed" -not -name '*.pyc')" ]
  echo "ok: $package"
done
