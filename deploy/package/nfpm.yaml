# The .deb, built by the package task from the files of the Linux archive.
name: apdex-stream
version: ${VERSION}
arch: ${ARCH}
section: admin
priority: optional
maintainer: The apdex-stream authors
license: MIT
description: |
  Live APDEX for 1C:Enterprise
  Streams 1C time measurements from SQL Server's change data capture,
  directly or through Kafka, into ClickHouse.
depends: [passwd]
recommends: [ca-certificates]
suggests: [npm]
umask: 0o022
contents:
  - {src: 'dist/linux_${ARCH}/apdex-stream', dst: /usr/bin/apdex-stream, expand: true, file_info: {mode: 0755}}
  - {src: 'dist/linux_${ARCH}/THIRD_PARTY_LICENSES', dst: /usr/share/doc/apdex-stream/THIRD_PARTY_LICENSES, expand: true}
  - {src: LICENSE, dst: /usr/share/doc/apdex-stream/copyright}
  - {src: CHANGELOG.md, dst: /usr/share/doc/apdex-stream/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/apdex-stream/docs, type: tree}
  - {src: deploy/package/apdex-stream.service, dst: /usr/lib/systemd/system/apdex-stream.service}
  - {src: deploy/package/config.yaml, dst: /etc/apdex-stream/config.yaml, type: config|noreplace}
  - {src: deploy/package/secrets.example, dst: /etc/apdex-stream/secrets.env, type: config|noreplace, file_info: {mode: 0640}}
  - {dst: /etc/apdex-stream/pipelines, type: dir}
scripts:
  postinstall: deploy/package/postinstall.sh
  preremove: deploy/package/preremove.sh
  postremove: deploy/package/postremove.sh
