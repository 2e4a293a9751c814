#!/bin/sh
set -e
[ "$1" = configure ] || exit 0

if ! getent passwd apdex-stream >/dev/null; then
  useradd --system --user-group --home-dir /var/lib/apdex-stream --shell /usr/sbin/nologin apdex-stream
fi
install -d -m 0750 -o apdex-stream -g apdex-stream /var/lib/apdex-stream
[ ! -e /etc/apdex-stream/secrets.env ] || chgrp apdex-stream /etc/apdex-stream/secrets.env

# A new installation has no pipeline to run, so only an upgrade starts anything.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart apdex-stream.service
fi
