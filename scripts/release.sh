#!/usr/bin/env bash
# Builds release archives for Linux and macOS on amd64 and arm64, and their checksums.
#
#   scripts/release.sh VERSION [DIR]
set -euo pipefail

if [[ ! ${1:-} =~ ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]]; then
	echo "usage: $0 VERSION [DIR], with a version such as 1.0.0" >&2
	exit 2
fi
version=${1#v}
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${2:-$root/dist}"
out=$(cd "${2:-$root/dist}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	name=stompd_${version}_${platform/\//_}
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -C "$root" -trimpath \
		-ldflags "-s -w -X main.release=$version" -o "$stage/$name/stompd" ./cmd/stompd
	cp -R "$root"/{README.md,LICENSE,docs,deploy} "$stage/$name"
	tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	archives+=("$name.tar.gz")
done

cd "$out"
if command -v sha256sum >/dev/null; then
	sha256sum "${archives[@]}" >SHA256SUMS
else
	shasum -a 256 "${archives[@]}" >SHA256SUMS
fi
cat SHA256SUMS
