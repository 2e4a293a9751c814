#!/bin/sh
# Installs what the tests of this folder run: Java, Maven and PostgreSQL, then the jars in pom.xml.
set -eu
cd "$(dirname "$0")"

missing=
command -v javac >/dev/null || missing="$missing default-jdk-headless"
command -v mvn >/dev/null || missing="$missing maven"
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
if [ -n "$missing" ]; then
	if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
		echo "These tests need JDK 17 or later, Maven and PostgreSQL. On Debian: sudo apt-get install$missing" >&2
		exit 1
	fi
	apt-get update -q
	# shellcheck disable=SC2086
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $missing
fi

jars=../../bin/debezium
if ! cmp -s pom.xml "$jars/pom.xml"; then
	rm -rf "$jars"
	mvn --batch-mode --quiet dependency:copy-dependencies -DoutputDirectory="$jars"
	cp pom.xml "$jars/"
fi
