#!/bin/sh
# Installs the programs that the tests start, where they are missing.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

apt="" brew=""
need() { apt="$apt $1" brew="$brew $2"; }

has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || need postgresql postgresql
has redis-server || need redis-server redis
has chromium || has chromium-browser || need chromium chromium
# Of the systems with apt, only Debian has this package. Elsewhere its few tests are skipped.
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
