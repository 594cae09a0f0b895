#!/bin/sh
# Installs the programs that the tests start, where they are missing.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

# The Panoramax server pins its own versions of libraries, so it has an environment to itself.
panoramax="$(dirname "$0")/../.venv-panoramax"
if [ ! -e "$panoramax/.installed" ]; then
    echo "Installing for the tests: Panoramax"
    "${PYTHON:-python3}" -m venv "$panoramax"
    "$panoramax/bin/python" -m pip install --quiet --no-compile geovisio==2.15.1 gunicorn
    touch "$panoramax/.installed"
fi

apt="" brew=""
need() { apt="$apt $1" brew="$brew $2"; }

has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || need postgresql postgresql
# Panoramax needs PostGIS, in the newest PostgreSQL, which is the one that the tests start.
major=$(ls /usr/lib/postgresql 2>/dev/null | sort -n | tail -n 1)
if [ -n "$major" ]; then
    postgis=postgresql-$major-postgis-3 shared=/usr/share/postgresql/$major
else
    postgis=postgresql-postgis shared=$(pg_config --sharedir 2>/dev/null || true)
fi
[ -e "$shared/extension/postgis.control" ] || need "$postgis $postgis-scripts" postgis
has redis-server || need redis-server redis
has chromium || has chromium-browser || need chromium chromium
# Of the systems with apt, only Debian has this package. Elsewhere only Chromium is tested.
if grep -qs "^ID=debian" /etc/os-release; then has firefox-esr || need firefox-esr ""; fi
docker compose version >/dev/null 2>&1 || has docker-compose || need docker-compose docker-compose
[ -n "$apt" ] || exit 0

if has apt-get; then
    [ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
    echo "Installing for the tests:$apt"
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $apt
elif has brew; then
    brew install $brew
else
    echo "The tests need these programs on PATH:$apt" >&2
    exit 1
fi
