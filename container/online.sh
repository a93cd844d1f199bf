#!/bin/sh
# Runs in an image: online.sh COMMAND... downloads with the host's CA bundle, for hosts behind a proxy.
ca=/run/secrets/ca
exec env SSL_CERT_FILE=$ca PIP_CERT=$ca CARGO_HTTP_CAINFO=$ca NODE_EXTRA_CA_CERTS=$ca "$@"
