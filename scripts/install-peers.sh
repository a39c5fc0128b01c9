#!/usr/bin/env bash
# Installs the brokers and clients that tests with the build tags "peers" and "manual" start. It starts none, and skips what is there.
# Needs Debian and micromamba, and root if a package is missing.
set -euo pipefail

# internal/testing/peers looks in the same place.
peers=${XDG_CACHE_HOME:-$HOME/.cache}/stompd-peers
repository=$(cd "$(dirname "$0")/.." && pwd)
artemis_version=2.40.0
rabbitmq_version=4.2.5

install_debian_packages() {
	local missing=() package
	for package in "$@"; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	if ((${#missing[@]})); then
		apt-get update -q
		DEBIAN_FRONTEND=noninteractive apt-get install -qy -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}"
	fi
}

# Leaves the distribution in artemis/, and in artemis/stock/ the instance that "artemis create" makes, for tests to copy.
install_artemis() {
	local work=$peers/artemis.partial
	if [[ -f $peers/artemis/lib/artemis-server-$artemis_version.jar ]]; then
		return
	fi
	rm -rf "$work" "$peers/artemis"
	mkdir -p "$work"
	(cd "$work" && mvn --batch-mode --quiet dependency:copy -DoutputDirectory=. \
		"-Dartifact=org.apache.activemq:apache-artemis:$artemis_version:tar.gz:bin")
	tar -xzf "$work"/*.tar.gz -C "$work" --strip-components=1
	rm "$work"/*.tar.gz
	"$work/bin/artemis" create "$work/stock" --silent --user admin --password admin --allow-anonymous \
		--host 127.0.0.1 --aio --no-autotune --no-web >/dev/null
	mv "$work" "$peers/artemis"
}

# Debian's RabbitMQ is older, and starts a service when it is installed.
install_rabbitmq() {
	if [[ -d $peers/rabbitmq/lib/rabbitmq/plugins/rabbitmq_stomp-$rabbitmq_version ]]; then
		return
	fi
	if ! command -v micromamba >/dev/null; then
		echo "RabbitMQ comes from conda-forge: install micromamba, and run this again" >&2
		return 1
	fi
	rm -rf "$peers/rabbitmq"
	micromamba create --yes --quiet --prefix "$peers/rabbitmq" --channel conda-forge "rabbitmq-server=$rabbitmq_version"
}

# install_node_packages DIR NAME installs what the lock file in DIR lists into NAME/, with npm's cache in NAME/cache.
# They stay out of the checkout, where Go's tools would walk through them.
install_node_packages() {
	local manifests=$repository/$1 target=$peers/$2 work=$peers/$2.partial
	command -v npm >/dev/null || install_debian_packages nodejs npm
	if cmp -s "$manifests/package-lock.json" "$target/package-lock.json"; then
		return
	fi
	rm -rf "$work" "$target"
	mkdir -p "$work"
	cp "$manifests"/package{,-lock}.json "$work"
	(cd "$work" && npm ci --cache "$work/cache" --ignore-scripts --no-audit --no-fund)
	mv "$work" "$target"
}

# Only downloaded, for the guide's "pip install" to find.
install_wheels() {
	local requirements=$repository/examples/python/requirements.txt work=$peers/wheels.partial
	if cmp -s "$requirements" "$peers/wheels/requirements.txt"; then
		return
	fi
	install_debian_packages python3-pip
	rm -rf "$work" "$peers/wheels"
	/usr/bin/python3 -m pip download --quiet --only-binary :all: --dest "$work" --requirement "$requirements"
	cp "$requirements" "$work"
	mv "$work" "$peers/wheels"
}

# Only unpacked, since Debian's prometheus starts a service when it is installed.
install_promtool() {
	local work=$peers/promtool.partial
	if [[ -x $peers/promtool ]]; then
		return
	fi
	rm -rf "$work"
	mkdir -p "$work"
	(cd "$work" && { apt-get download -q prometheus || { apt-get update -q && apt-get download -q prometheus; }; })
	dpkg-deb --fsys-tarfile "$work"/prometheus_*.deb | tar -x -C "$work" ./usr/bin/promtool
	mv "$work/usr/bin/promtool" "$peers/promtool"
	rm -rf "$work"
}

mkdir -p "$peers"
# Debian's activemq comes with no instance enabled.
install_debian_packages activemq libaio1 maven
install_artemis
install_rabbitmq
# Proton needs the SASL modules to log in.
install_debian_packages python3-qpid-proton libsasl2-modules
# rhea, and the checkers of all JavaScript.
install_node_packages internal/testing/interop/testdata node
# The guide's commands are tested with no network, so what they install must be at hand.
install_node_packages examples/javascript node-guide
install_wheels
install_promtool
