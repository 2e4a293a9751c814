#!/bin/sh
# /var/lib/apdex-stream and its owner stay: it may hold history that 1C has already deleted.
set -e
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
fi
