#!/usr/bin/env bash
# Builds release archives for Linux and macOS on amd64 and arm64, and their checksums.
#
#   scripts/release.sh VERSION [DIR]
#
# PLATFORMS, such as "linux/amd64 darwin/arm64", chooses other systems.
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
cd "$root"
export CGO_ENABLED=0
# The caller's flags come last, so that they win.
GOFLAGS="-trimpath $(go env GOFLAGS)"
export GOFLAGS

# The binary holds other projects' code, and their licences ask that their text go with it.
licences() {
	local module dir files
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/stompd | sort -u |
		while read -r module dir; do
			files=$(find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort)
			if [[ -z $files ]]; then
				echo "$module has no licence file in $dir" >&2
				exit 1
			fi
			printf '==== %s\n\n' "$module"
			while read -r file; do cat "$file" && echo; done <<<"$files"
		done
	printf '==== Go\n\n'
	# Homebrew keeps it above GOROOT.
	cat "$(go env GOROOT)/LICENSE" 2>/dev/null || cat "$(go env GOROOT)/../LICENSE"
}

# Unpacked by root, the files must not belong to the user who built them.
if [[ $(tar --version) == *GNU* ]]; then
	tar_flags=(--owner=0 --group=0)
else
	tar_flags=(--uid 0 --gid 0 --no-xattrs --no-mac-metadata)
fi

archives=()
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	name=stompd_${version}_${platform/\//_}
	echo "building $name" >&2
	mkdir "$stage/$name"
	export GOOS=${platform%/*} GOARCH=${platform#*/}
	go build -ldflags "-s -w -X main.release=$version" -o "$stage/$name/stompd" ./cmd/stompd
	licences >"$stage/$name/THIRD-PARTY-LICENSES"
	tar -c --exclude target --exclude node_modules --exclude __pycache__ --exclude '*_test.go' \
		README.md SECURITY.md LICENSE docs deploy examples | tar -x -C "$stage/$name"
	chmod -R u=rwX,go=rX "$stage/$name"
	tar "${tar_flags[@]}" -C "$stage" -czf "$out/$name.tar.gz" "$name"
	archives+=("$name.tar.gz")
done

cd "$out"
if command -v sha256sum >/dev/null; then
	sha256sum "${archives[@]}" >SHA256SUMS
else
	shasum -a 256 "${archives[@]}" >SHA256SUMS
fi
cat SHA256SUMS
