#!/bin/sh
# Runs in an image: installs Debian packages and leaves no index behind.
set -eu
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@" >/dev/null
apt-get clean
rm -rf /var/lib/apt/lists/*
